//! A case as a program file. With its kernels' source in place of their code, it runs on the cpu back end.

use crate::capturing::capture;
use crate::common::{Folder, complaint, json, json_with_code};
use crate::rig::{KERNELS, rig};
use crate::rocm::{assert_mentions, need};
use std::path::Path;

fn source() -> String {
    let start = "#define at(pointer) (*(pointer))\n#define variable(name) name\n#define item int(blockIdx.x * blockDim.x + threadIdx.x)\n";
    start.to_owned() + KERNELS.split_once("#endif").unwrap().1
}

#[test]
fn every_kind_of_case_passes_its_own_check_at_other_addresses() {
    let rig = need!(rig());
    rig.folder.write("kernels.hip", source());
    for words in [
        "-- ./app table",
        "-- ./app list",
        "-- ./app aliases",
        "--launch 1 -- ./app variables",
        "--count 5 -- ./app graph",
    ] {
        rig.folder.write("case/program.toml", capture(&rig, words).1.replace("kernel.co", "../kernels.hip"));
        let report = json(&mut rig.run("run case/program.toml --device cpu --max-time 0.02"));
        assert_eq!(report["results"][0]["check"]["passed"], true, "{words}");
    }
}

#[test]
fn a_rewritten_kernel_is_held_to_the_bytes_until_its_buffer_has_a_type() {
    let rig = need!(rig());
    let text =
        capture(&rig, "--kernel scale --launch 2 -- ./app pool=scale repeated").1.replace("kernel.co", "../old.hip");
    rig.folder.write("old.hip", source());
    rig.folder.write("near.hip", source().replace("factor * at", "(factor + 1e-6f) * at"));
    rig.folder.write("idle.hip", source().replace("if (item < count) at(y", "if (item < 0) at(y"));
    let statuses = |text: &str| {
        rig.folder.write("case/program.toml", text);
        let report = json_with_code(
            &mut rig.run("compare case/program.toml near.hip idle.hip --check --device cpu --max-time 0.02"),
            1,
        );
        Vec::from_iter(report["results"].as_array().unwrap().iter().map(|result| result["status"] == "ok"))
    };
    assert_eq!(statuses(&text), [true, false, false]);
    let typed = text.replace("arg1.bin:out", "arg1.bin:f32:out");
    assert_eq!(statuses(&typed), [true, true, false]);

    let space = typed.replace("old.hip", "near.hip").replace("block = 64", "block = '{BLOCK}'")
        + "[tune.space]\nBLOCK = [32, 64]";
    rig.folder.write("case/program.toml", space);
    let report = json(&mut rig.run("tune case/program.toml --device cpu --max-time 0.02"));
    assert!(report["results"][0]["status"] == "wrong" && report["best"]["params"]["BLOCK"] == 64, "{report}");
}

#[test]
fn a_wrong_pointer_or_variable_fails_the_check() {
    let rig = need!(rig());
    for (words, right, wrong, buffer) in [
        ("-- ./app list", "at(head) = before", "at(head) = at(&before->next)", "`arg0`"),
        ("-- ./app variables", "(calls)) += 1", "(calls)) += 2", "`calls`"),
    ] {
        rig.folder.write("case/program.toml", capture(&rig, words).1.replace("kernel.co", "../wrong.hip"));
        rig.folder.write("wrong.hip", source().replace(right, wrong));
        assert_mentions(complaint(&mut rig.run("run case/program.toml --device cpu -n 1"), 1), &[buffer]);
    }
}

#[test]
fn a_case_from_the_first_release_that_wrote_them_still_runs() {
    let (folder, stored) =
        (Folder::with(&[("kernel.hip", &source())]), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/case-1"));
    hiptime::Program::load(stored.join("program.toml")).unwrap();
    for entry in stored.read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), folder.path(&entry.file_name().to_string_lossy())).unwrap();
    }
    folder.write(
        "program.toml",
        std::fs::read_to_string(stored.join("program.toml")).unwrap().replace("kernel.co", "kernel.hip"),
    );
    let report = json(&mut folder.run("run program.toml --device cpu -n 1"));
    assert!(
        report["results"][0]["check"]["passed"] == true
            && report["results"][0]["check"]["elements"].as_u64() > Some(500)
    );
}

#[test]
fn a_case_can_be_read_only_by_its_owner() {
    use std::os::unix::fs::PermissionsExt;
    let rig = need!(rig());
    capture(&rig, "-- ./app plain");
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let case = rig.folder.path("case");
    assert_eq!(mode(&case), 0o700);
    let modes = Vec::from_iter(case.read_dir().unwrap().map(|entry| mode(&entry.unwrap().path())));
    assert!(modes.len() > 2 && modes.iter().all(|&mode| mode == 0o600), "{modes:?}");
}

#[test]
fn the_preloaded_library_stays_out_of_a_cache_that_others_can_write() {
    use std::os::unix::fs::PermissionsExt;
    let rig = need!(rig());
    let cache = rig.folder.path("shared");
    std::fs::create_dir(&cache).unwrap();
    std::fs::set_permissions(&cache, PermissionsExt::from_mode(0o777)).unwrap();
    json(rig.run("trace --json -- ./app plain").env("HIPTIME_CACHE_DIR", &cache));
    assert_eq!(cache.read_dir().unwrap().count(), 0);
}

#[test]
fn the_guide_takes_a_kernel_out_of_an_application() {
    let rig = need!(rig());
    std::fs::remove_file(rig.folder.path("app")).unwrap();
    let with_stand_in = r#"() { command hipcc --offload-arch=gfx90a -c -fPIC "$1" -o app.o && c++ app.o -o app -L. -l:libamdhip64.so.6 -Wl,-rpath,"$PWD"; }"#;
    let steps = crate::common::guides::follow("capture.md", &rig.folder, |shell| {
        rig.set_variables(shell).env("BASH_FUNC_hipcc%%", with_stand_in);
        // The stand-in does not run the kernel that compares outputs.
        if shell.get_args().any(|line| line.to_string_lossy().contains("hiptime compare")) {
            shell.env("MORE_FLAGS", "--no-check");
        }
    });
    assert_mentions(&steps[1].printed, &["hiptime capture --kernel scale"]);
    assert_mentions(&steps.last().unwrap().printed, &["mine / scale"]);
}
