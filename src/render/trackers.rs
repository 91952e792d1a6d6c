//! Reports for the tools that track benchmarks: Google Benchmark's JSON, and Bencher's metric format.

use super::view::View;
use crate::text::join;
use crate::{Measurement, Report};
use serde_json::{Map, Value, json};
use std::collections::{HashMap, HashSet};

/// Bencher takes 1,024.
const LONGEST_NAME: usize = 1000;

/// The results to track, each under a name of its own that a later run will have too, like `gemm/n:256`.
fn benchmarks(report: &Report) -> Vec<(String, &Measurement)> {
    let is_old = HashSet::<_>::from_iter(report.comparisons.iter().map(|found| found.old));
    let is_compared = matches!(View::of(report), View::Pairs | View::Ranking);
    let all = report.main_results();
    // An old side with the name of its new one is that benchmark's past.
    let new_names =
        HashSet::<_>::from_iter(report.comparisons.iter().filter_map(|found| Some(&all.get(found.new)?.name)));
    let is_past =
        |place, result: &Measurement| is_compared && is_old.contains(&place) && new_names.contains(&result.name);
    let has_variants = all.iter().any(|result| (result.method, result.cache) != (all[0].method, all[0].cache));
    let has_winners = report.best.is_some() || !report.winners.is_empty();
    let mut uses = HashMap::<_, usize>::new();
    let named = |(_, result): (usize, &'_ Measurement)| {
        let point = join(report.point_of(result).iter().map(|(name, value)| format!("/{name}:{value}")), "");
        let how = if has_variants { format!("/{}/{}", result.method, result.cache) } else { String::new() };
        let how = how + &join(result.unusual_conditions().map(|words| format!("/{}", words.replace(' ', "-"))), "");
        let name = format!("{}{point}{how}", if has_winners { "best" } else { &result.name });
        let name = String::from_iter(super::printable(&name).replace('\n', " ").chars().take(LONGEST_NAME));
        match *uses.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => name,
            nth => format!("{name} #{nth}"),
        }
    };
    let kept = || all.iter().enumerate().filter(|(place, result)| !is_past(*place, result));
    kept().map(named).zip(kept().map(|(_, result)| result)).collect()
}

/// Each process is a repetition. A result that failed is only named in the context, since its time of 0 would read as
/// a gain.
pub(crate) fn gbench(report: &Report) -> String {
    let mut entries = Vec::new();
    let mut failed = Vec::new();
    for (family, (name, result)) in benchmarks(report).into_iter().enumerate() {
        let Some(time_us) = result.time_us else {
            failed.push(name);
            continue;
        };
        let times_us =
            if report.processes.is_none() || result.passes_us.is_empty() { &[time_us] } else { &result.passes_us[..] };
        for (repetition, time_us) in times_us.iter().enumerate() {
            let mut entry = json!({
                "name": name,
                "family_index": family,
                "per_family_instance_index": 0,
                "run_name": name,
                "run_type": "iteration",
                "repetitions": times_us.len(),
                "repetition_index": repetition,
                "threads": 1,
                "iterations": (result.samples_us.len() as u64 * result.batch).max(1),
                "real_time": time_us * 1e3,
                "cpu_time": time_us * 1e3,
                "time_unit": "ns",
            });
            for (key, work) in [("bytes_per_second", result.bytes), ("items_per_second", result.flops)] {
                if let Some(rate) = work.map(|work| work / time_us * 1e6).filter(|rate| rate.is_finite()) {
                    entry[key] = rate.into();
                }
            }
            entries.push(entry);
        }
    }
    let context = json!({
        "date": report.date,
        "executable": "hiptime",
        "num_cpus": report.device.compute_units,
        "caches": [],
        "library_build_type": "release",
        "json_schema_version": 1,
        "hiptime_version": report.version,
        "device": report.device.to_string(),
        "failed": failed,
    });
    format!("{:#}\n", json!({"context": context, "benchmarks": entries}))
}

pub(crate) fn bencher(report: &Report) -> String {
    let metric = |(name, result): (String, &Measurement)| {
        let mut latency = json!({"value": result.time_us? * 1e3});
        if let Some([low, high]) = result.ci95_us {
            (latency["lower_value"], latency["upper_value"]) = ((low * 1e3).into(), (high * 1e3).into());
        }
        Some((name, json!({"latency": latency})))
    };
    format!("{:#}\n", Value::Object(Map::from_iter(benchmarks(report).into_iter().filter_map(metric))))
}
