//! What was found on this machine, and how each method does on kernels of known duration.

use super::measure::{measure_fn, new_report};
use crate::code::cache_folder;
use crate::device::{Context, Presence, presence};
use crate::error::{Error, Result};
use crate::results::{Clock, Device, Measurement, Method, Param, Report, Time, Warning, WarningKind};
use crate::timing::{Options, spin};
use serde::Serialize;
use std::time::{Duration, Instant};

const KNOWN_US: [i64; 3] = [10, 100, 1000];
const KNOWN_FOR_CLOCKS_US: [i64; 6] = [1, 2, 5, 10, 100, 1000];
/// `auto` is judged on this one, since a shorter kernel's launch is a visible part of it.
const JUDGED_US: i64 = 1000;
const TRUSTED_ERROR: f64 = 0.02;

#[derive(Serialize)]
pub(crate) struct Finding {
    pub topic: &'static str,
    pub found: bool,
    pub detail: String,
}

impl Finding {
    fn new(topic: &'static str, outcome: Result<String, impl ToString>) -> Self {
        match outcome {
            Ok(detail) => Finding { topic, found: true, detail },
            Err(cure) => Finding { topic, found: false, detail: cure.to_string() },
        }
    }
}

/// What can be told with no device open.
pub(crate) fn survey() -> Vec<Finding> {
    let mut findings = Vec::new();
    for listed in crate::devices() {
        let opened = listed.and_then(|info| Context::open(info.device()));
        findings.push(Finding::new("device", opened.as_ref().map(|ctx| ctx.info().to_string())));
        let Ok(ctx) = opened else { continue };
        if let Some(path) = &ctx.info().library {
            findings.push(Finding { topic: "  runtime", found: true, detail: path.display().to_string() });
        }
        let compilers = ctx.toolchain().describe_compilers();
        findings.push(Finding::new("  compiler", compilers.map(|found| found.join("; "))));
    }
    for (topic, first) in [("AMD GPU", Device::Hip(0)), ("NVIDIA GPU", Device::Cuda(0))] {
        if presence(first) == Presence::Absent {
            findings.push(Finding::new(topic, Context::open(first).map(|ctx| ctx.info().to_string())));
        }
    }
    let cache = cache_folder().map(|folder| folder.display().to_string());
    findings.push(Finding::new("cache", cache.ok_or("compiled code is not kept; set HIPTIME_CACHE_DIR")));
    findings
}

/// The error of a result of [`examine`], as a fraction of the known duration.
pub(crate) fn error_of(result: &Measurement) -> Option<f64> {
    let Param::Whole(known) = result.params.get("known_us")? else { return None };
    Some(result.time_us? / *known as f64 - 1.0)
}

fn of_a_spin(known_us: i64, measured: Measurement) -> Measurement {
    let name = format!("spin {}", Time::from_micros(known_us as f64));
    Measurement { name, params: [("known_us".into(), known_us.into())].into(), ..measured }
}

/// Times spin kernels by `auto` on each clock. Where the dispatch clock is refused, its results have the reason.
pub(crate) fn examine_clocks(ctx: &Context, base: &Options) -> Result<Vec<Measurement>> {
    let mut results = Vec::new();
    let mut refusal: Option<Measurement> = None;
    for (done, known_us) in KNOWN_FOR_CLOCKS_US.into_iter().enumerate() {
        let known = Time::from_micros(known_us as f64);
        let fraction_done = done as f64 / KNOWN_FOR_CLOCKS_US.len() as f64;
        base.control.report("checking the clocks", fraction_done, || known.to_string());
        for clock in [Clock::Events, Clock::Dispatch] {
            let options =
                Options { clock, max_time: Duration::from_millis(100), control: base.control.silent(), ..base.clone() };
            let measured = if clock == Clock::Dispatch
                && let Some(refused) = &refusal
            {
                refused.clone()
            } else {
                match measure_fn(ctx, || spin(ctx, known), &options) {
                    Err(error @ (Error::Unavailable(_) | Error::Device(_))) => {
                        let refused = Measurement { clock, ..Measurement::failed("", &error) };
                        if clock == Clock::Dispatch {
                            refusal = Some(refused.clone());
                        }
                        refused
                    }
                    other => other?,
                }
            };
            results.push(of_a_spin(known_us, Measurement { clock, ..measured }));
        }
    }
    Ok(results)
}

/// Times spin kernels by each method. The report has the warning `untrusted` if `auto` is off.
pub(crate) fn examine(ctx: &Context, base: &Options) -> Result<Report> {
    let began = Instant::now();
    let mut results = Vec::new();
    for known_us in KNOWN_US {
        let known = Time::from_micros(known_us as f64);
        for &method in Method::ALL {
            let fraction_done = results.len() as f64 / (KNOWN_US.len() * Method::ALL.len()) as f64;
            base.control.report("checking", fraction_done, || format!("{known}, {method}"));
            let options = Options {
                method,
                max_time: Duration::from_millis(200),
                control: base.control.silent(),
                ..base.clone()
            };
            let measured = match measure_fn(ctx, || spin(ctx, known), &options) {
                Err(error @ Error::Device(_)) => Measurement { method, ..Measurement::failed("", &error) },
                other => other?,
            };
            results.push(of_a_spin(known_us, measured));
        }
    }
    let mut report = new_report(ctx.info(), results, base, began);
    if !is_auto_accurate(&report.results) {
        report.warnings.push(untrusted(ctx));
    }
    Ok(report)
}

fn is_auto_accurate(results: &[Measurement]) -> bool {
    let is_judged =
        |result: &&Measurement| result.method == Method::Auto && result.params["known_us"] == JUDGED_US.into();
    results.iter().filter(is_judged).all(|result| error_of(result).is_some_and(|error| error.abs() <= TRUSTED_ERROR))
}

fn untrusted(ctx: &Context) -> Warning {
    let cause = match ctx.info().wall_clock_khz {
        Some(_) => "stop other work on the device and try again",
        None => {
            "this runtime does not tell the rate of wall_clock64(), so the kernels' own duration may be off; if the methods agree, trust them"
        }
    };
    let message = format!("auto is more than {}% off on a kernel of known duration; {cause}", 100.0 * TRUSTED_ERROR);
    Warning::new(WarningKind::Untrusted, message)
}
