//! Timers and counters inside a running program.

mod common;

use hiptime::timers::{Clock, CounterOptions, Timer, Timers};
use hiptime::{Time, spin};
use std::sync::Mutex;

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Recorder;

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        LINES.lock().unwrap().push(record.args().to_string());
    }

    fn flush(&self) {}
}

fn registry() -> Timers {
    let _ = log::set_logger(&Recorder);
    log::set_max_level(log::LevelFilter::Info);
    Timers::new(&common::cpu()).unwrap()
}

/// The logged lines that mention `name`, up to their times.
fn logged(name: &str) -> Vec<String> {
    LINES
        .lock()
        .unwrap()
        .iter()
        .filter(|line| line.contains(name))
        .map(|line| line.rsplit_once(':').unwrap().0.into())
        .collect()
}

fn tick(timer: &Timer, times: usize) {
    (0..times).for_each(|_| timer.start().and_then(|()| timer.stop()).unwrap());
}

#[test]
fn size_and_capacity_follow_reset_and_shrinking() {
    for clock in [Clock::Device, Clock::Host] {
        let timer = registry().timer("t", clock).unwrap();
        timer.pre_alloc(5).unwrap();
        tick(&timer, 3);
        let list = timer.elapsed_list(false).unwrap();
        assert_eq!((list.len(), timer.size(), timer.capacity()), (3, 3, 5));
        assert_eq!(timer.elapsed_list(false).unwrap(), list);
        assert_eq!(timer.elapsed(true).unwrap().as_micros(), list.iter().map(|time| time.as_micros()).sum::<f64>());
        assert_eq!((timer.size(), timer.capacity()), (0, 5));
        timer.shrink_to_fit();
        assert_eq!(timer.capacity(), 0);
    }
}

#[test]
fn a_device_timer_holds_the_queued_work() {
    let ctx = common::cpu();
    let timer = Timers::new(&ctx).unwrap().timer("t", Clock::Device).unwrap();
    timer.start().and_then(|()| spin(&ctx, Time::from_micros(3000.0))).and_then(|()| timer.stop()).unwrap();
    assert!(timer.elapsed(false).unwrap().as_micros() >= 2999.0);
}

#[test]
fn misuse_is_an_error_that_names_the_timer() {
    let timers = registry();
    let timer = timers.timer("backward", Clock::Device).unwrap();
    assert!(timer.stop().unwrap_err().to_string().contains("`backward`"));
    timer.start().unwrap();
    for error in [
        timer.start().unwrap_err(),
        timer.elapsed(true).unwrap_err(),
        timers.timer("backward", Clock::Host).err().unwrap(),
    ] {
        assert!(error.to_string().contains("`backward`"));
    }
    timer.stop().unwrap();
    assert!(timers.log(&["backward", "backwerd"], 1.0, true).is_err());
    assert_eq!(timer.size(), 1, "a failed log resets nothing");
    assert!(timers.log(&["backward"], 1.0, true).unwrap().starts_with("time (ms) | backward: "));
    assert_eq!((timer.size(), logged("backward").len()), (0, 1));
}

#[test]
fn a_summary_keeps_only_what_is_in_flight() {
    let ctx = common::cpu();
    let timer = Timers::new(&ctx).unwrap().timer("t", Clock::Device).unwrap();
    timer.keep_summary();
    for _ in 0..200 {
        tick(&timer, 100);
        ctx.synchronize().unwrap();
    }
    assert!(timer.capacity() <= 100 && timer.elapsed_list(false).is_err());
    assert_eq!((timer.size(), timer.summary().unwrap().count), (20_000, 20_000));
}

#[test]
fn a_wrapped_function_logs_at_its_interval_after_its_warm_up() {
    let (timers, mut options) = (registry(), CounterOptions::default());
    (options.warmup_interval, options.log_interval) = (3, 2);
    let double = timers.wrap("double", options, |x: i32| 2 * x).unwrap();
    assert_eq!((0..7).map(|x| double(x).unwrap()).sum::<i32>(), 42);
    assert_eq!(logged("[double]"), ["[double] count: 4, mean", "[double] count: 6, mean"]);
    assert_eq!(timers.report().unwrap().timers[0].count, 4);
    assert!(timers.wrap("double", options, |(): ()| ()).is_err());
    options.warmup_interval = 0;
    assert!(timers.counter("never", options).is_err());
}

#[test]
fn scopes_add_up_across_uses_threads_and_panics() {
    let timers = registry();
    let counter = || timers.counter("scope", CounterOptions::default()).unwrap();
    std::thread::scope(|scope| {
        let threads = [false, true, false].map(|panics| {
            scope.spawn(move || {
                let _scope = counter().scope().unwrap();
                assert!(!panics, "this use panics");
            })
        });
        assert_eq!(threads.map(|thread| thread.join().is_ok()), [true, false, true]);
    });
    assert_eq!((counter().calls(), counter().summary().count, logged("[scope] this use").len()), (3, 2, 3));
}

#[test]
fn one_report_and_one_trace_hold_everything() {
    let timers = registry();
    tick(&timers.timer("a \"quoted\" name", Clock::Device).unwrap(), 2);
    timers.counter("step", CounterOptions::default()).unwrap().time(|| ()).unwrap();
    let report = timers.report().unwrap();
    let saved: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!((report.to_string().lines().count(), &saved["timers"][1]["kind"]), (3, &"counter".into()));

    let trace: serde_json::Value = serde_json::from_str(&timers.chrome_trace().unwrap()).unwrap();
    let spans: Vec<_> = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect();
    let number = |span: usize, key: &str| spans[span][key].as_f64().unwrap();
    assert_eq!((spans.len(), &spans[0]["name"]), (3, &"a \"quoted\" name".into()));
    assert!(number(0, "ts") + number(0, "dur") <= number(1, "ts") + 1e-6);
}

#[test]
fn a_total_that_is_read_often_is_the_sum_of_the_list() {
    let timer = hiptime::timers::Timers::without_device().timer("t", hiptime::timers::Clock::Host).unwrap();
    for round in 0..30 {
        timer.start().and_then(|()| timer.stop()).unwrap();
        let sum: f64 = timer.elapsed_list(false).unwrap().iter().map(|time| time.as_micros()).sum();
        assert_eq!(timer.elapsed(round % 7 == 0).unwrap().as_micros(), sum);
    }
}
