use crate::error::Result;
use crate::results::{Measurement, Method, Time};
use crate::stats::{estimate, median};
use std::time::{Duration, Instant};

/// Times code on the host's clock, by the rule of `torch.utils.benchmark`'s `blocked_autorange`.
///
/// A block grows tenfold from one call until reading the clock costs at most 1e-4 of it and it lasts a thousandth of
/// `min_run_time`, or until it outlasts `min_run_time`. Blocks are then timed until they add up to `min_run_time`
/// (torch's default is 0.2 s). Nothing waits for a device: a call that queues work must wait for it.
///
/// ```
/// let sort = || Ok(std::hint::black_box([3, 1, 2]).sort());
/// println!("{}", hiptime::blocked_autorange(std::time::Duration::from_millis(10), sort)?);
/// # Ok::<(), hiptime::Error>(())
/// ```
pub fn blocked_autorange(min_run_time: Duration, mut call: impl FnMut() -> Result<()>) -> Result<Measurement> {
    let mut launches = 0;
    let mut time_block = |calls: u64| {
        launches += calls;
        let began = Instant::now();
        for _ in 0..calls {
            std::hint::black_box(&mut call)()?;
        }
        Ok(Time::from(began.elapsed()).as_micros())
    };
    let Blocks { samples_us, calls } = sample_in_blocks(Time::from(min_run_time).as_micros(), &mut time_block)?;
    let figure = estimate(&samples_us);
    Ok(Measurement {
        name: "blocked_autorange".into(),
        method: Method::HostSync,
        time_us: Some(figure.median),
        ci95_us: figure.interval,
        samples_us,
        batch: calls,
        launches,
        ..Default::default()
    })
}

struct Blocks {
    /// The time per call of each block.
    samples_us: Vec<f64>,
    /// The calls in a block.
    calls: u64,
}

fn sample_in_blocks(total_us: f64, time_block: &mut dyn FnMut(u64) -> Result<f64>) -> Result<Blocks> {
    let overhead_us = median(&(0..5).map(|_| time_block(0)).collect::<Result<Vec<_>>>()?);
    let mut calls = 1;
    loop {
        let block_us = time_block(calls)?;
        let long_enough = overhead_us <= 1e-4 * block_us && block_us >= total_us / 1000.0;
        // torch stops at the range of a 32-bit count.
        if long_enough || block_us > total_us || calls * 10 > i32::MAX as u64 {
            break;
        }
        calls *= 10;
    }
    let mut samples_us = Vec::new();
    let mut spent_us = 0.0;
    while samples_us.is_empty() || spent_us < total_us {
        let block_us = time_block(calls)?;
        spent_us += block_us.max(overhead_us).max(1e-3);
        samples_us.push(block_us / calls as f64);
    }
    Ok(Blocks { samples_us, calls })
}

#[test]
fn blocks_follow_torchs_rule() {
    let plan = |call_us: f64, clock_us: f64| {
        let blocks = sample_in_blocks(200_000.0, &mut |calls| Ok(clock_us + calls as f64 * call_us)).unwrap();
        (blocks.calls, blocks.samples_us.len())
    };
    assert_eq!(plan(1.0, 0.0), (1000, 200), "a thousandth of the run time decides");
    assert_eq!(plan(1.0, 0.5), (10_000, 20), "the clock's cost decides");
    assert_eq!(plan(300_000.0, 100.0), (1, 1), "one call outlasts the run time");
}
