//! Sustained loads, on a device whose kernels change their time only after 50 ms with no pause at all.

use crate::common::{Folder, json};
use crate::rig::{self, Rig, assert_micros, by, codes};
use crate::rocm::{Machine, assert_mentions, need};
use hiptime::{Clock, Error, Method, Options, measure_fn};
use std::time::Duration;

fn sustained(clock: Clock) -> Options {
    let mut options = by(Method::Auto);
    (options.clock, options.sustain) = (clock, Some(Duration::from_millis(200)));
    options
}

#[test]
fn a_device_that_ramps_up_or_throttles_is_read_once_it_has_settled() {
    for (factor, clock, cold) in
        [(0.5, Clock::Events, false), (1.25, Clock::Dispatch, false), (1.25, Clock::Events, true)]
    {
        let rig = need!(Rig::new(&[("LAUNCH_US", "200"), ("HOST_US", "1"), ("SETTLES", &format!("50:{factor}"))]));
        let mut options = sustained(clock);
        options.cold = cold;
        let measured = measure_fn(&rig.ctx, || rig.launch(), &options).unwrap();
        assert_micros(measured.burst_us, 200.0);
        assert!(measured.samples_us.len() >= 8);
        // A flush and an invalidation each take as long as the kernel here.
        assert_eq!(codes(&measured), ["went-idle"][..usize::from(cold)]);
        measured.samples_us.iter().for_each(|&sample| assert_micros(sample, 200.0 * factor));
        let (first, last) = (measured.history[0], measured.history[measured.history.len() - 1]);
        assert!(
            (first.time_us - 200.0).abs() < 1.0 && (last.time_us - 200.0 * factor).abs() < 1.0,
            "{first:?} {last:?}"
        );
        assert!(last.seconds > 0.1 && measured.history.is_sorted_by_key(|reading| reading.seconds));
    }
}

#[test]
fn a_call_that_lets_the_device_go_idle_has_no_sustained_time() {
    let rig = need!(Rig::new(&[("LAUNCH_US", "200"), ("HOST_US", "1")]));
    let call = || rig.launch().map(|()| std::thread::sleep(Duration::from_micros(300)));
    let refusal = measure_fn(&rig.ctx, call, &sustained(Clock::Events)).unwrap_err().to_string();
    assert!(refusal.contains("the device waited for it"), "{refusal}");
}

#[test]
fn a_long_load_can_be_stopped() {
    let (rig, mut options, mut calls) = (need!(Rig::new(&[("LAUNCH_US", "200")])), sustained(Clock::Dispatch), 0);
    options.sustain = Some(Duration::from_secs(3600));
    let call = || {
        calls += 1;
        if calls == 1000 {
            options.control.stop();
        }
        rig.launch()
    };
    assert!(matches!(measure_fn(&rig.ctx, call, &options), Err(Error::Interrupted)));
    assert!(calls < 2000);
}

#[test]
fn the_best_of_a_burst_loses_if_it_throttles() {
    let step =
        |entry: &str| format!("[[step]]\nkernel = 'k.hsaco'\nentry = '{entry}'\ngrid = 1\nblock = 64\nargs = []\n");
    let space = step("{NAME}") + "[tune.space]\nNAME = ['slow', 'quick']";
    let machine = Machine::with(&[("old.toml", &step("slow")), ("new.toml", &step("quick")), ("t.toml", &space)]);
    machine.0.write("k.hsaco", need!(rig::object()));
    let sysfs = Folder::with(&[]);
    std::fs::create_dir_all(sysfs.path("bus/pci/devices/0000:c1:00.0")).unwrap();
    sysfs.write("bus/pci/devices/0000:c1:00.0/pp_dpm_sclk", "0: 500Mhz\n1: 1700Mhz *\n");
    let run = |words: &str| {
        let mut command = machine.run(words);
        command
            .env("HIPTIME_STANDIN_LAUNCH_US", "10,quick=400,slow=500")
            .env("HIPTIME_STANDIN_SETTLES", "50:1.5:quick");
        json(command.env("HIPTIME_STANDIN_HOST_US", "1").env("HIPTIME_SYSFS", sysfs.path("")))
    };
    assert_eq!(run("tune t.toml")["best"]["params"]["NAME"], "quick");
    let report = run("tune t.toml --sustain 0.1 --journal j --plot t.svg");
    assert_eq!(
        (&report["best"]["params"]["NAME"], &report["results"][1]["status"]),
        (&"slow".into(), &"slower".into())
    );
    assert_micros(report["results"][1]["burst_us"].as_f64(), 400.0);
    assert_micros(report["results"][1]["time_us"].as_f64(), 600.0);
    assert_eq!(report["best"]["history"][0]["clock_mhz"], 1700);
    assert_mentions(std::fs::read_to_string(machine.0.path("t.svg")).unwrap(), &["sustained load", "shader clock"]);
    assert_eq!(run("tune t.toml --sustain 0.1 --journal j")["results"], report["results"]);

    let compared = &run("compare old.toml new.toml --sustain 0.1")["comparisons"][0];
    assert_micros(compared["ratio"].as_f64(), 1.2);
    assert_eq!(compared["verdict"], "slower");
}
