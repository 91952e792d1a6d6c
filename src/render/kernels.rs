//! The text of `inspect`: a few kernels in detail, or a line for each of many.

use super::explanations::occupancy;
use super::instructions::{listing, mix_lines};
use super::names::ShortNames;
use super::table::{column, table, terminal_width};
use crate::code::{numbers_of, parameters_of};
use crate::text::{count, distinct, join, list, shell_word};
use crate::workload::mxr::is_compiled_program;
use crate::workload::triton::TritonLaunch;
use crate::{ArgumentInfo, ArgumentKind, KernelInfo};
use std::path::Path;

/// More kernels than this get a line each.
pub(crate) const MOST_DETAILED: usize = 10;
const SHORTEST_NAME: usize = 24;
/// The gap before a name, and a number after it that tells it from its like.
const MARGIN: usize = 8;

/// The file that was inspected, and what a command to time one of its kernels would need.
pub(crate) struct Inspected<'a> {
    pub file: &'a Path,
    pub options: Vec<String>,
    pub triton: Option<&'a TritonLaunch>,
}

/// An argument to fill in, of the declared type where the symbol tells it.
fn placeholder(argument: &ArgumentInfo, declared: Option<&str>) -> String {
    match (argument.kind, declared.and_then(|name| numbers_of(name.split('*').next()?)), argument.size) {
        (ArgumentKind::Pointer, numbers, _) => {
            format!("{}:SIZE", numbers.map_or(crate::DType::F32, |(dtype, _)| dtype))
        }
        (_, Some((dtype, None)), _) => format!("{dtype}=VALUE"),
        (_, Some((dtype, Some(lanes))), _) => format!("{dtype}x{lanes}=VALUES"),
        (_, _, size @ (1 | 2 | 4 | 8)) => format!("u{}=VALUE", 8 * size),
        (_, _, size) => format!("'(FIELDS OF {size} BYTES)'"),
    }
}

fn command(Inspected { file, options, triton }: &Inspected, kernel: &KernelInfo) -> String {
    let own = &kernel.args[..kernel.args.len().saturating_sub(triton.map_or(0, |triton| triton.scratch().len()))];
    let declared = kernel.declaration.as_deref().map(parameters_of).filter(|types| types.len() == own.len());
    let arguments = own
        .iter()
        .enumerate()
        .map(|(place, argument)| placeholder(argument, declared.as_ref().map(|types| types[place])));
    let has_block = triton.is_some() || kernel.required_block.is_some() || options.iter().any(|word| word == "--block");
    let block = if has_block { "" } else { " --block THREADS" };
    format!(
        "hiptime kernel {} --entry {} --grid BLOCKS{block} {}",
        join([file.to_string_lossy().into_owned()].iter().chain(options).map(|word| shell_word(word)), " "),
        shell_word(&kernel.name),
        join(arguments, " ")
    )
}

fn arguments(kernel: &KernelInfo) -> String {
    let argument = |argument: &ArgumentInfo| match argument.kind {
        ArgumentKind::Pointer => format!("pointer at {}", argument.offset),
        _ => format!("{}-byte value at {}", argument.size, argument.offset),
    };
    if kernel.args.is_empty() { "none".into() } else { join(kernel.args.iter().map(argument), ", ") }
}

fn details(inspected: &Inspected, kernel: &KernelInfo) -> String {
    let KernelInfo { target, vgprs, agprs, sgprs, vgpr_spills, sgpr_spills, lds_bytes, scratch_bytes, .. } = kernel;
    let blocks = match kernel.required_block {
        Some(block) => format!("exactly {}", join(block, ",")),
        None => format!("up to {}", kernel.max_block),
    };
    let dynamic = inspected.triton.map(|triton| format!(" and {} dynamic", triton.shared)).unwrap_or_default();
    let mut facts = vec![
        ("target", format!("{target}, waves of {}, blocks of {blocks} threads", kernel.wave_size)),
        ("arguments", arguments(kernel)),
        (
            "registers",
            format!("{vgprs} VGPRs, {agprs} AGPRs, {sgprs} SGPRs; spills: {vgpr_spills} VGPRs, {sgpr_spills} SGPRs"),
        ),
        ("memory", format!("LDS {lds_bytes} bytes{dynamic}, scratch {scratch_bytes} bytes")),
        ("occupancy", kernel.occupancy.as_ref().map_or("unknown".into(), occupancy)),
    ];
    facts.extend(kernel.instructions.iter().flat_map(mix_lines));
    let mut lines = vec![kernel.declaration.as_ref().unwrap_or(&kernel.name).clone()];
    lines.extend(facts.iter().map(|(label, text)| format!("  {label:11}{}", text.replace('\n', "\n             "))));
    if !is_compiled_program(inspected.file) {
        lines.push(format!("  {}", command(inspected, kernel).trim_end()));
    }
    lines.extend((!kernel.asm.is_empty()).then(|| format!("\n{}", listing(&kernel.asm))));
    lines.join("\n")
}

fn overview(kernels: &[&KernelInfo]) -> String {
    let of = |heading, figure: fn(&KernelInfo) -> Option<u32>| {
        column(
            heading,
            kernels.iter().map(|kernel| figure(kernel).map(|figure| figure.to_string()).unwrap_or_default()),
        )
    };
    let figures = table(vec![
        of("VGPRs", |kernel| Some(kernel.vgprs)),
        of("SGPRs", |kernel| Some(kernel.sgprs)),
        of("spills", |kernel| Some(kernel.vgpr_spills.saturating_add(kernel.sgpr_spills))),
        of("LDS", |kernel| Some(kernel.lds_bytes)),
        of("scratch", |kernel| Some(kernel.scratch_bytes)),
        of("waves", |kernel| Some(kernel.occupancy.as_ref()?.waves_per_simd)),
        of("code", |kernel| Some(kernel.instructions.as_ref()?.total)),
    ]);
    let taken = figures.lines().map(str::len).max().unwrap_or(0);
    // Away from a terminal the names stay whole, to be searched.
    let room = terminal_width(std::io::stdout()).map_or(usize::MAX, |width| width.saturating_sub(taken + MARGIN));
    let names = ShortNames::new(kernels.iter().map(|kernel| &kernel.name), room.max(SHORTEST_NAME));
    let names = ["kernel".into()].into_iter().chain(kernels.iter().map(|kernel| names.of(&kernel.name)));
    join(figures.lines().zip(names).map(|(row, name)| format!("{row:taken$}  {name}")), "\n")
}

pub(crate) fn kernels(inspected: &Inspected, kernels: &[KernelInfo]) -> String {
    let targets = distinct(kernels.iter().map(|kernel| &kernel.target));
    let Some(&target) = targets.iter().min() else { return "it has no kernels".into() };
    if kernels.len() <= MOST_DETAILED || !kernels[0].asm.is_empty() {
        return join(kernels.iter().map(|kernel| details(inspected, kernel)), "\n\n");
    }
    let shown = Vec::from_iter(kernels.iter().filter(|kernel| kernel.target == *target));
    let spilling = shown.iter().filter(|kernel| kernel.vgpr_spills > 0 || kernel.sgpr_spills > 0).count();
    let with_scratch = shown.iter().filter(|kernel| kernel.scratch_bytes > 0).count();
    let mut lines = vec![
        overview(&shown),
        format!("\n{} for {target}: {spilling} with spills, {with_scratch} with scratch", count(shown.len(), "kernel")),
        "LDS and scratch are in bytes; --entry gives the details of a few, and --sort an order".into(),
    ];
    let others = Vec::from_iter(targets.iter().filter(|other| **other != target));
    lines.extend((!others.is_empty()).then(|| format!("--arch chooses another of its targets: {}", list(others))));
    lines.join("\n")
}
