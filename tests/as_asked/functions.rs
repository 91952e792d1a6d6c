//! A function is timed by the clock that sees its work.

use crate::common::{cpu, quick};
use hiptime::*;
use std::time::{Duration, Instant};

fn busy_for(micros: u64) -> impl FnMut() -> Result<()> {
    move || {
        let began = Instant::now();
        while began.elapsed() < Duration::from_micros(micros) {}
        Ok(())
    }
}

#[test]
fn work_on_the_host_is_timed_by_the_hosts_clock() {
    let ctx = cpu();
    let time = time_loop(&ctx, 5, busy_for(100)).unwrap();
    assert!(time.clock() == Clock::Host && time.as_micros() >= 100.0, "{time:?}");
    for (method, runs) in
        [(Method::Auto, None), (Method::Auto, Some(4)), (Method::Events, None), (Method::EventList, Some(4))]
    {
        let mut options = quick();
        options.method = method;
        options.runs = runs;
        let measured = measure_fn(&ctx, busy_for(100), &options).unwrap();
        assert!(measured.clock == Clock::Host && measured.time_us.unwrap() >= 100.0, "{measured}");
        assert!(measured.warnings.iter().all(|warning| !warning.message.contains("dispatch")), "{measured}");
    }
}

#[test]
fn work_on_the_stream_is_timed_by_events() {
    let ctx = cpu();
    let call = || spin(&ctx, Time::from_micros(5.0));
    assert_eq!(time_loop(&ctx, 5, call).unwrap().clock(), Clock::Events);
    assert_eq!(measure_fn(&ctx, call, &quick()).unwrap().clock, Clock::Events);
}

#[test]
fn work_on_another_stream_is_waited_for() {
    let ctx = cpu();
    let other = ctx.new_stream().unwrap();
    let measured = measure_fn(&ctx, || spin(&other, Time::from_micros(2000.0)), &quick()).unwrap();
    assert!(measured.clock == Clock::Host && measured.time_us.unwrap() >= 1999.0, "{measured}");
}

#[test]
fn a_function_on_the_host_does_not_win_a_race_for_free() {
    let ctx = cpu();
    let mut options = TuneOptions::default();
    options.options = quick();
    let candidates = [
        Candidate::closure("host", busy_for(20_000)),
        Candidate::closure("device", || spin(&ctx, Time::from_micros(10.0))),
    ];
    let host = &tune(&ctx, candidates, &options).unwrap().results[0];
    assert!(host.clock == Clock::Host && host.time_us.unwrap() >= 20_000.0, "{host}");
}

#[test]
fn what_needs_work_on_the_stream_refuses_a_function_with_none() {
    let (mut sustained, mut graph) = (quick(), quick());
    sustained.sustain = Some(Duration::from_millis(10));
    graph.method = Method::Graph;
    for options in [sustained, graph] {
        let refusal = measure_fn(&cpu(), busy_for(10), &options).unwrap_err().to_string();
        assert!(refusal.contains("not on the context's stream"), "{refusal}");
    }
}

#[test]
fn functions_that_are_ranked_together_are_on_one_clock() {
    let ctx = cpu();
    let mut options = TuneOptions::default();
    options.options = quick();
    let mostly_host = || busy_for(400)().and_then(|()| spin(&ctx, Time::from_micros(1.0)));
    let candidates = [Candidate::closure("host", busy_for(100)), Candidate::closure("both", mostly_host)];
    let both = &tune(&ctx, candidates, &options).unwrap().results[1];
    assert!(both.clock == Clock::Host && both.time_us.unwrap() >= 399.0, "{both}");
}

#[test]
fn a_function_that_stops_queueing_is_not_free() {
    let ctx = cpu();
    let mut calls = 0;
    let call = || {
        calls += 1;
        if calls <= 3 {
            spin(&ctx, Time::from_micros(1.0))?
        }
        busy_for(200)()
    };
    let measured = measure_fn(&ctx, call, &quick()).unwrap();
    assert!(measured.clock == Clock::Host && measured.time_us.unwrap() >= 200.0, "{measured}");
}
