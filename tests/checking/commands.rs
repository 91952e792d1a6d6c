//! `op`, `kernel`, `run` and `tune`, told what is right.

use crate::common::{complaint, json, json_with_code, warning_codes};
use crate::task::{BRIEFLY, PROGRAM, task};

#[test]
fn each_command_checks_against_values_a_program_or_other_code() {
    let folder = task(&[("off", "work(); y[700] += 0.25f;")]);
    json(&mut folder.run("run old.toml -n 1 --dump saved"));
    folder.write("off.toml", PROGRAM.replace("plain", "off"));
    folder.write("op.toml", "[buffers]\narg0 = 'f32:1024'\n[[step]]\nop = 'a + a + 1'\nargs = ['arg0']\nout = 'out'");
    let kernel = "--grid 1 --block 1 f32:1024:out saved/x.npy u32=1024";
    for (right, wrong, flags, against) in [
        ("run old.toml", "run off.toml", "--reference old.toml", "reference"),
        ("run old.toml", "run off.toml", "--reference plain.hip", "reference"),
        ("run old.toml", "run off.toml", "--expect y=saved/y.npy", "expect"),
        ("kernel plain.hip", "kernel off.hip", &format!("{kernel} --expect arg0=saved/y.npy"), "expect"),
        ("kernel plain.hip", "kernel off.hip", &format!("{kernel} --reference plain.hip"), "reference"),
        ("op 2*a+1", "op 2*a+1.25", "f32:1024 --reference op.toml", "reference"),
    ] {
        let check = &json(&mut folder.run(&format!("{right} {flags} -n 2")))["results"][0]["check"];
        assert_eq!(
            (&check["passed"], &check["against"], &check["elements"]),
            (&true.into(), &against.into(), &1024.into())
        );
        let result = &json_with_code(&mut folder.run(&format!("{wrong} {flags} -n 2")), 1)["results"][0];
        assert!(
            result["status"] == "wrong" && result["time_us"].is_null() && result["check"]["passed"] == false,
            "{result}"
        );
        assert!((result["check"]["max_abs_error"].as_f64().unwrap() - 0.25).abs() < 1e-6);
        json(&mut folder.run(&format!("{wrong} {flags} -n 2 --atol 0.3")));
    }
    let said = complaint(&mut folder.run("run off.toml --reference old.toml --dump wrong"), 1);
    assert!(said.contains("1 of the 1024 elements of `y`") && said.contains("element 700 is"), "{said}");
    assert_ne!(folder.values::<f32>("wrong/y.npy")[700], folder.values::<f32>("saved/y.npy")[700]);
}

#[test]
fn a_files_check_table_counts_and_flags_come_before_it() {
    let folder = task(&[("off", "work(); y[0] += 0.25f;")]);
    let file = PROGRAM.replace("plain", "off") + "[tune.space]\nA = [1]\n[check]\nreference = 'old.toml'\n";
    folder.write("off.toml", &file);
    folder.write("loose.toml", file + "atol = [0, { y = 0.3 }]");
    for command in ["run", "tune"] {
        let status = |words: &str, code| {
            json_with_code(&mut folder.run(&format!("{command} {words} {BRIEFLY}")), code)["results"][0]["status"]
                .clone()
        };
        assert_eq!(status("off.toml -D n=64", 1), "wrong");
        assert_eq!(status("off.toml --reference off.hip", 0), "ok");
        assert_eq!(status("loose.toml", 0), "ok");
        assert_eq!(status("loose.toml --atol y=1%", 1), "wrong");
    }
}

#[test]
fn a_kernel_that_is_right_only_at_first_is_wrong() {
    let folder = task(&[("once", "if (launch == 1) work();")]);
    folder.write("once.toml", PROGRAM.replace("plain", "once"));
    assert!(complaint(&mut folder.run("run once.toml --reference old.toml -n 3"), 1).contains("a later one was not"));
}

#[test]
fn what_the_reference_leaves_unwritten_may_be_left_so() {
    let folder = task(&[("half", "n /= 2; work(); y[0] = NAN;")]);
    folder.write("half.toml", PROGRAM.replace("plain", "half") + "[tune.space]\nA = [1]");
    for command in ["run half.toml -n 1", &format!("tune half.toml {BRIEFLY}")] {
        let report = json(&mut folder.run(&format!("{command} --reference half.hip")));
        assert!(!warning_codes(&report["results"][0]).contains(&"unwritten"));
        assert!(complaint(&mut folder.run(&format!("{command} --reference plain.hip")), 1).contains("error"));
    }
}

#[test]
fn a_reference_with_other_inputs_is_the_one_that_is_blamed() {
    let folder = task(&[]);
    folder.write("new.toml", PROGRAM.to_owned() + "[tune.space]\nA = [1]");
    let reference = |name: &str, spec: &str| {
        format!("[buffers]\n{name} = '{spec}'\n[[step]]\nop = '2 * a + 1'\nargs = ['{name}']\nout = 'y'")
    };
    for (text, cause) in [
        (reference("input", "f32:1024"), "its input `input` has no buffer of that name"),
        (reference("x", "f32:1024:normal"), "its input `x` is f32:1024:normal, and the other side's is f32:1024"),
    ] {
        folder.write("reference.toml", text);
        for command in ["run", "tune"] {
            let said = complaint(&mut folder.run(&format!("{command} new.toml --reference reference.toml")), 2);
            assert!(said.contains("the reference") && said.contains(cause), "{said}");
        }
    }
    folder.write(
        "reference.toml",
        reference("x", "f32:1024:uniform=-1..1").replace("[buffers]", "[buffers]\nunused = 'f32:4'"),
    );
    json(&mut folder.run("run new.toml --reference reference.toml -n 1"));
}

#[test]
fn what_cannot_be_checked_is_refused_by_name() {
    let folder = task(&[]);
    folder.write("typo.toml", PROGRAM.to_owned() + "[check]\nrefrence = 'old.toml'");
    for (words, cause) in [
        ("run old.toml --expect z=f32:1024", "unknown buffer `z`"),
        ("run old.toml --expect y=f32:8", "gives f32:8 for `y`"),
        ("run old.toml --expect f32:1024:fill=1", "write NAME=BUFFER"),
        ("run old.toml --reference old.toml --rtol z=1", "`rtol` names the unknown buffer `z`"),
        ("run old.toml --reference old.toml --rtol -1", "not negative"),
        ("run old.toml --rtol 1e-3", "nothing to hold the outputs against"),
        ("run old.toml --reference missing.toml", "missing.toml"),
        ("run typo.toml", "typo.toml:13: unknown key `refrence`"),
        ("op sum f32:8 --reference plain.hip", "has 0 kernel steps"),
        ("compare plain.hip old.toml", "must be a program file"),
        ("compare old.toml plain.hip missing.hip", "missing.hip"),
        ("compare old.toml plain.hip --sweep m=1,2", "no param `m`"),
        ("compare old.toml plain.hip --sweep n=1,2 -D n=3", "both set and swept"),
    ] {
        let said = complaint(&mut folder.run(words), 2);
        assert!(said.contains(cause), "{words}: {said}");
    }
}
