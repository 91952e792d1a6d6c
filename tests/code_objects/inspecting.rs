//! `inspect` on each kind of file.

use crate::common::{Folder, complaint, json};
use crate::objects::{self, KERNELS, ZLIB, ZSTD, by_hiprtc, chosen, compressed, inspect};
use crate::rocm::{assert_mentions, hipcc, need};
use hiptime::ArgumentKind::{Pointer, Value};
use hiptime::KernelInfo;
use serde_json::json;

fn assert_describes_the_source(kernels: &[KernelInfo], target: &str, wave_size: u32) {
    assert_eq!(kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>(), KERNELS);
    for kernel in kernels {
        assert_eq!((kernel.target.as_str(), kernel.wave_size), (target, wave_size));
        assert_eq!(Some(kernel.arch.as_str()), target.split(':').next());
    }
    let [reverse, nothing, scale] = kernels else { unreachable!() };
    let arguments: Vec<_> =
        reverse.args.iter().map(|argument| (argument.kind, argument.size, argument.offset)).collect();
    assert_eq!(arguments, [(Pointer, 8, 0), (Value, 4, 8), (Value, 12, 12)]);
    assert_eq!((reverse.lds_bytes, reverse.scratch_bytes, reverse.max_block), (1024, 0, 128));
    assert!((2..32).contains(&reverse.vgprs) && (2..48).contains(&reverse.sgprs), "{reverse:?}");
    assert_eq!((nothing.args.len(), nothing.lds_bytes, nothing.max_block), (0, 0, 1024));
    assert_eq!(scale.symbol, "_ZN4math5scaleIfLi4EEEvPT_i");
    assert_eq!(scale.declaration.as_deref(), Some("math::scale<float, 4>(float*, int)"));
    assert!((1024..1100).contains(&scale.scratch_bytes), "{scale:?}");
}

#[test]
fn hipccs_code_object() {
    let object = need!(objects::plain());
    assert!(object.starts_with(b"\x7fELF"));
    assert_describes_the_source(&inspect(object).unwrap(), "gfx90a", 64);
}

#[test]
fn a_bundle_has_each_kernel_once_for_each_target() {
    let kernels = inspect(need!(objects::bundle())).unwrap();
    assert_eq!(kernels.len(), 9);
    for (kernels, (target, wave)) in
        kernels.chunks(3).zip([("gfx1030", 32), ("gfx90a:xnack+", 64), ("gfx90a:xnack-", 64)])
    {
        assert_describes_the_source(kernels, target, wave);
    }
}

#[test]
fn hiprtcs_code_objects_of_each_version() {
    for (version, target, wave_size) in [(4, "gfx90a", 64), (5, "gfx942:xnack-", 64), (6, "gfx1201", 32)] {
        let object = need!(by_hiprtc(&format!("--offload-arch={target} -mcode-object-version={version}")));
        assert_eq!(object[8] + 2, version);
        assert_describes_the_source(&inspect(&object).unwrap(), target, wave_size);
        assert_eq!(chosen(&object, "nothing", target).unwrap(), target);
    }
}

#[test]
fn compressed_bundles_of_each_version_and_method_read_as_the_plain_one() {
    let bundle = need!(objects::bundle());
    let expected = inspect(bundle).unwrap();
    for (version, method) in [1, 2, 3].into_iter().flat_map(|version| [(version, ZLIB), (version, ZSTD)]) {
        let packed = compressed(bundle, version, method, bundle.len());
        assert_eq!(inspect(&packed).unwrap(), expected, "version {version}, method {method}");
        assert_eq!(chosen(&packed, "nothing", "gfx1030").unwrap(), "gfx1030");
        // As in a program of two source files.
        let twice = [&packed[..], &[0; 100], &packed].concat();
        assert_eq!(inspect(&twice).unwrap(), [&expected[..], &expected].concat(), "version {version}, method {method}");
    }
}

#[test]
fn a_program_and_a_shared_library_have_the_kernels_of_every_source_file() {
    let hipcc = need!(hipcc());
    let sources = ["__global__ void first() {}\nint main() {}", "__global__ void second() {}"];
    for arguments in ["--offload-arch=gfx90a", "--offload-arch=gfx90a -shared -fPIC"] {
        let program = hipcc.build(arguments, &sources);
        let names: Vec<_> = inspect(&program).unwrap().into_iter().map(|kernel| kernel.name).collect();
        assert_eq!(names, ["first", "second"]);
        for name in names {
            assert_eq!(chosen(&program, &name, "gfx90a").unwrap(), "gfx90a");
        }
    }
}

#[test]
fn the_command_prints_json_or_a_line_to_fill_in() {
    let folder = Folder::with(&[]);
    folder.write("k.hsaco", need!(objects::plain()));
    let reverse = json(&mut folder.run("inspect k.hsaco"))["kernels"][0].take();
    let arguments = json!([
        {"kind": "pointer", "size": 8, "offset": 0},
        {"kind": "value", "size": 4, "offset": 8},
        {"kind": "value", "size": 12, "offset": 12},
    ]);
    let fields = ["name", "arch", "args", "lds_bytes", "scratch_bytes"].map(|name| &reverse[name]);
    assert_eq!(json!(fields), json!(["reverse", "gfx90a", arguments, 1024, 0]));
    assert!(reverse["vgprs"].is_u64() && reverse["sgprs"].is_u64());

    let text = String::from_utf8(folder.run("inspect k.hsaco").assert().success().get_output().stdout.clone());
    assert_mentions(text.unwrap(), &["math::scale<float, 4>", "hiptime kernel k.hsaco", "FIELDS OF 12 BYTES"]);
}

#[test]
fn files_with_no_device_code_say_what_they_are() {
    let folder = Folder::with(&[("k.hip", "__global__ void k() {}"), ("empty.co", "")]);
    assert_mentions(complaint(&mut folder.run("inspect k.hip"), 2), &["k.hip", "--arch gfx942"]);
    assert_mentions(complaint(&mut folder.run("inspect empty.co"), 2), &["empty.co", "is empty"]);
    assert_mentions(complaint(folder.run("inspect").arg(hiptime_standin::library()), 2), &["no device code"]);
}

#[test]
fn an_object_whose_metadata_names_no_target_has_that_of_its_flags() {
    let mut object = need!(objects::plain()).to_vec();
    let key = object.windows(13).position(|key| key == b"amdhsa.target").unwrap();
    object[key + 7] = b'x';
    assert_eq!(hiptime::inspect(&hiptime::Code::object(object)).unwrap()[0].target, "gfx90a");
}

#[test]
fn a_library_whose_device_code_was_moved_out_says_so() {
    let folder = Folder::with(&[("a.s", ".section .hip_fatbin,\"a\",%nobits\n.zero 64\n")]);
    crate::rocm::run(std::process::Command::new("c++").current_dir(folder.path("")).args(["-c", "a.s"]));
    assert!(complaint(&mut folder.run("inspect a.o"), 2).contains("kpack"));
}
