//! Which runtime and which device the command ends up with.

use crate::common::{complaint, json, json_with_code};
use crate::rocm::{Machine, assert_mentions, hipcc, need};
use std::path::PathBuf;

const COPY: &str = "op copy f32:64 -n 2";

fn install(machine: &Machine, folder: &str) -> PathBuf {
    std::fs::create_dir_all(machine.0.path(folder)).unwrap();
    let library = machine.0.path(folder).join("libamdhip64.so.6");
    std::fs::copy(hiptime_standin::library(), &library).unwrap();
    library
}

/// The command on a machine whose driver lists a GPU, with no runtime named. A real GPU is hidden.
fn with_listed_gpu(machine: &Machine, words: &str) -> assert_cmd::Command {
    for (node, id) in [(0, "0\n"), (1, "51234\n")] {
        let folder = format!("sys/class/kfd/kfd/topology/nodes/{node}");
        std::fs::create_dir_all(machine.0.path(&folder)).unwrap();
        machine.0.write(&format!("{folder}/gpu_id"), id);
    }
    let mut command = machine.run(words);
    command.env("HIPTIME_SYSFS", machine.0.path("sys")).env("HIP_VISIBLE_DEVICES", "-1");
    for name in ["HIPTIME_HIP_LIBRARY", "VIRTUAL_ENV", "CONDA_PREFIX", "ROCM_PATH"] {
        command.env_remove(name);
    }
    command
}

#[test]
fn the_first_gpu_is_the_default_and_a_worker_times_on_it() {
    need!(hipcc());
    let machine = Machine::with(&[]);
    let report = json(machine.run(COPY).env("HIPTIME_STANDIN_LAUNCH_US", "125"));
    assert_eq!([&report["device"]["backend"], &report["device"]["arch"]], ["hip", "gfx90a"]);
    crate::rig::assert_micros(report["results"][0]["time_us"].as_f64(), 125.0);
    assert_eq!(machine.take_log().launches("copy").len(), 3);
}

#[test]
fn every_gpu_is_listed_and_can_be_named() {
    need!(hipcc());
    let machine = Machine::with(&[]);
    let listing = machine.run("devices").env("HIPTIME_STANDIN_DEVICES", "2").output().unwrap().stdout;
    assert_mentions(String::from_utf8(listing).unwrap(), &["hip:0", "Stand-in 0", "hip:1", "Stand-in 1", "cpu"]);
    machine.take_log();
    let report = json(machine.run(COPY).env("HIPTIME_STANDIN_DEVICES", "2").env("HIPTIME_DEVICE", "hip:1"));
    assert_eq!(report["device"]["name"], "Stand-in 1");
    assert!(machine.take_log().calls_of("hipModuleLaunchKernel").iter().all(|call| call.device == 1));
}

#[test]
fn a_copy_that_is_already_loaded_comes_before_an_installed_one() {
    let machine = Machine::with(&[]);
    let (installed, _) = (install(&machine, "rocm/lib"), install(&machine, "framework"));
    let library_used = |preload: &str| {
        let mut command = with_listed_gpu(&machine, "devices");
        let devices = json(command.env("ROCM_PATH", machine.0.path("rocm")).env("LD_PRELOAD", preload));
        PathBuf::from(devices["devices"][0]["library"].as_str().unwrap())
    };
    assert_eq!(library_used(""), installed);
    // The loader splits this variable at spaces, which the folder's full path has.
    assert!(library_used("./framework/libamdhip64.so.6").ends_with("framework/libamdhip64.so.6"));
}

#[test]
fn a_gpu_that_cannot_be_opened_is_an_error_and_never_cpu_figures() {
    let machine = Machine::with(&[("empty.so", "")]);
    install(&machine, "rocm/lib");
    let mut commands = [(); 3].map(|()| with_listed_gpu(&machine, COPY));
    commands[1].env("HIPTIME_HIP_LIBRARY", machine.0.path("empty.so"));
    commands[2].env("ROCM_PATH", machine.0.path("rocm")).env("HIPTIME_STANDIN_DEVICES", "0");
    for (mut command, cause) in commands.into_iter().zip(["hip", "HIPTIME_HIP_LIBRARY", "sees 0 GPUs"]) {
        let output = command.assert().failure().stdout("").get_output().stderr.clone();
        assert_mentions(String::from_utf8(output).unwrap(), &["cannot be opened", "`cpu`", cause]);
    }
    assert_eq!(json(&mut with_listed_gpu(&machine, "op copy f32:64 -n 2 --device cpu"))["device"]["backend"], "cpu");
}

#[test]
fn a_named_device_never_falls_back() {
    let machine = Machine::with(&[]);
    for (device, count, cause) in [("hip:0", "0", "sees 0 GPUs"), ("hip:2", "2", "sees 2 GPUs")] {
        let mut command = machine.run(COPY);
        command.args(["--device", device]).env("HIPTIME_STANDIN_DEVICES", count);
        let output = command.assert().failure().stdout("").get_output().stderr.clone();
        assert_mentions(String::from_utf8(output).unwrap(), &[&format!("there is no {device}"), cause]);
    }
}

#[test]
fn a_fault_that_the_runtime_reports_is_a_result_and_too_little_memory_is_bad_input() {
    need!(hipcc());
    let machine = Machine::with(&[]);
    let report = json_with_code(machine.run(COPY).env("HIPTIME_STANDIN_FAIL", "hipEventSynchronize:1:700"), 1);
    assert_eq!(report["results"][0]["status"], "fault");
    assert_mentions(&report["results"][0]["error"], &["hipErrorIllegalAddress"]);
    let message = complaint(machine.run("op copy f32:1048576").env("HIPTIME_STANDIN_MEMORY", "1048576"), 2);
    assert_mentions(message, &["not enough memory"]);
}
