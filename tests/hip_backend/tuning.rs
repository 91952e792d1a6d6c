//! Tuning on two GPUs at once.

use crate::common::{complaint, json};
use crate::rig::{self, assert_micros};
use crate::rocm::{Machine, need};

const SPACE: &str = "[[step]]\nkernel = 'k.hsaco'\nentry = '{NAME}'\ngrid = '{GRID}'\nblock = 64\nargs = []
[tune]\nrestrict = \"NAME == 'slow' or GRID == 3\"\n[tune.space]\nNAME = ['slow', 'quick']\nGRID = [1, 2, 3]";

fn tune(machine: &Machine, devices: &str) -> assert_cmd::Command {
    let mut command = machine.run(&format!("tune t.toml --devices {devices} --journal j"));
    command.env("HIPTIME_STANDIN_DEVICES", "2").env("HIPTIME_STANDIN_LAUNCH_US", "10,quick=100,slow=500");
    command
}

#[test]
fn each_gpu_has_one_worker_and_the_final_is_on_the_first() {
    let machine = Machine::with(&[("t.toml", SPACE)]);
    machine.0.write("k.hsaco", need!(rig::object()));
    let report = json(&mut tune(&machine, "hip:0,hip:1"));
    let statuses = Vec::from_iter(report["results"].as_array().unwrap().iter().map(|result| &result["status"]));
    assert_eq!(statuses, ["slower", "slower", "slower", "ok"]);
    assert_micros(report["best"]["time_us"].as_f64(), 100.0);

    let log = machine.take_log();
    let opened = Vec::from_iter(log.calls_of("hipStreamCreateWithFlags").iter().map(|call| call.device));
    assert!(opened == [0, 1] || opened == [1, 0], "{opened:?}");
    let devices_of = |kernel: &str, blocks: u64| {
        let launches = log.0.iter().filter_map(|call| Some((call.device, call.launch.as_ref()?)));
        let own = launches.filter(|(_, launch)| launch.kernel == kernel && launch.global[0] == 64 * blocks);
        let mut devices: Vec<_> = own.map(|(device, _)| device).collect();
        devices.dedup();
        devices
    };
    assert_eq!([devices_of("slow", 1), devices_of("slow", 2), devices_of("quick", 3)], [vec![0], vec![1], vec![1, 0]]);

    assert_eq!(json(&mut tune(&machine, "hip:0,hip:1"))["results"], report["results"]);
    assert!(machine.take_log().launches("quick").is_empty(), "the journal has it all");
}

#[test]
fn different_models_are_refused() {
    let machine = Machine::with(&[("t.toml", SPACE)]);
    machine.0.write("k.hsaco", need!(rig::object()));
    assert!(complaint(&mut tune(&machine, "hip:0,cpu"), 2).contains("different models"));
}
