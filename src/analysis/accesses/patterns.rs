//! A sentence on the addresses of one request.

use super::model::{LaneAccess, MemoryModel};
use crate::results::{AccessKind, Space};
use crate::text::count;

/// What most lanes add to the address of the lane before, and the most lanes in a row that do.
struct Stride {
    bytes: u64,
    run: usize,
}

fn stride_of(request: &[LaneAccess]) -> Option<Stride> {
    let steps = Vec::from_iter(request.windows(2).map(|pair| pair[1].offset.abs_diff(pair[0].offset)));
    let times = |step: &u64| steps.iter().filter(|other| *other == step).count();
    let bytes = steps.iter().copied().rev().max_by_key(times).filter(|step| 2 * times(step) >= steps.len())?;
    let run = steps.split(|&step| step != bytes).map(<[u64]>::len).max()? + 1;
    Some(Stride { bytes, run })
}

fn with_commas(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", with_commas(number / 1000), number % 1000) }
}

fn spacing(request: &[LaneAccess]) -> Option<String> {
    let Stride { bytes, run } = stride_of(request)?;
    let runs = if run < request.len() { format!(", in runs of {run}") } else { String::new() };
    Some(match bytes {
        0 if runs.is_empty() => format!("all {run} lanes use one address"),
        0 => format!("lanes share addresses{runs}"),
        _ if bytes == request[0].bytes => format!("lanes are contiguous{runs}"),
        _ => format!("lanes are {} apart{runs}", count(with_commas(bytes), "byte")),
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
