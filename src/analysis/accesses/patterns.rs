//! A sentence on the addresses of one request.

use super::model::{LaneAccess, MemoryModel};
use crate::results::{AccessKind, Space};
use crate::text::count;

/// What most lanes add to the address of the lane before, and the most lanes in a row that do.
struct Stride {
    bytes: i64,
    run: usize,
}

fn stride_of(request: &[LaneAccess]) -> Option<Stride> {
    let steps = Vec::from_iter(request.windows(2).map(|pair| pair[1].offset as i64 - pair[0].offset as i64));
    let times = |step: &i64| steps.iter().filter(|other| *other == step).count();
    let bytes = steps.iter().copied().rev().max_by_key(times).filter(|step| 2 * times(step) >= steps.len())?;
    let run = steps.split(|&step| step != bytes).map(<[i64]>::len).max()? + 1;
    Some(Stride { bytes, run })
}

fn apart(bytes: u64) -> String {
    format!("{} apart", count(with_commas(bytes), "byte"))
}

fn with_commas(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", with_commas(number / 1000), number % 1000) }
}

fn spacing(request: &[LaneAccess]) -> Option<String> {
    let Stride { bytes, run } = stride_of(request)?;
    let starts = Vec::from_iter(request.iter().step_by(run).map(|access| access.offset));
    let gaps = crate::text::distinct(starts.windows(2).map(|pair| pair[1].abs_diff(pair[0])));
    let runs = match gaps[..] {
        [] => String::new(),
        [0] => format!(", in runs of {run} that repeat"),
        [gap] => format!(", in runs of {run} that start {}", apart(gap)),
        _ => format!(", in runs of {run}"),
    };
    Some(match bytes.unsigned_abs() {
        0 if runs.is_empty() => format!("all {run} lanes use one address"),
        0 => format!("lanes share addresses{runs}"),
        bytes if bytes == request[0].bytes => format!("lanes are contiguous{runs}"),
        bytes => format!("lanes are {}{runs}", apart(bytes)),
    })
}

fn in_global_memory(model: &MemoryModel, request: &[LaneAccess]) -> String {
    let cost = model.global_cost(request);
    let lines = cost.taken / model.line_bytes;
    let Some(spacing) = spacing(request) else {
        let order = if cost.taken == cost.least { "shuffled within" } else { "scattered over" };
        return format!("lanes are {order} {}", count(lines, "cache line"));
    };
    let into_line = request.iter().map(|access| access.offset).min().unwrap_or(0) % model.line_bytes;
    let is_one_run = spacing == "lanes are contiguous";
    if is_one_run && lines > cost.least.div_ceil(model.line_bytes) {
        format!("{spacing}, but start {} into a cache line", count(into_line, "byte"))
    } else if is_one_run && cost.least < model.line_bytes {
        format!("{spacing}, but fill only part of a cache line")
    } else {
        spacing
    }
}

fn in_lds(model: &MemoryModel, kind: AccessKind, request: &[LaneAccess]) -> String {
    let worst = model.lds_groups(kind, request).into_iter().max_by_key(|group| group.ways).unwrap_or_default();
    let conflict = match worst.ways {
        1 => "no two lanes conflict".into(),
        ways if ways == worst.lanes => format!("all {ways} lanes fall on one bank"),
        ways => format!("{ways} of {} lanes fall on one bank", worst.lanes),
    };
    crate::text::join([conflict].into_iter().chain(spacing(request)), "; ")
}

pub(super) fn pattern(model: &MemoryModel, space: Space, kind: AccessKind, request: &[LaneAccess]) -> String {
    match space {
        _ if request.len() == 1 => "one lane is active".into(),
        Space::Lds => in_lds(model, kind, request),
        _ => in_global_memory(model, request),
    }
}
