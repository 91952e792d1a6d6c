//! The text of `devices`, `inspect` and `doctor`.

use super::columns::time;
use super::explanations::occupancy;
use super::table::table_of_rows;
use crate::code::{numbers_of, parameters_of};
use crate::study::doctor::{Finding, error_of};
use crate::text::{join, shell_word, size};
use crate::workload::triton::TritonLaunch;
use crate::{ArgumentInfo, ArgumentKind, DeviceInfo, KernelInfo, Measurement, Method, Report};
use std::path::Path;

pub(crate) fn devices(devices: &[&DeviceInfo]) -> String {
    let row = |info: &&DeviceInfo| {
        let figures = [
            info.compute_units.to_string(),
            info.wave_size.to_string(),
            size(info.memory_bytes),
            size(info.last_cache_bytes),
        ];
        [
            &[info.device().to_string(), info.name.clone(), info.target.clone()][..],
            &figures,
            std::slice::from_ref(&info.runtime),
        ]
        .concat()
    };
    table_of_rows(
        &["device", "name", "target", "units", "wave", "memory", "last cache", "runtime"],
        devices.iter().map(row).collect(),
    )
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

fn command(file: &Path, options: &[String], kernel: &KernelInfo, triton: Option<&TritonLaunch>) -> String {
    let own = &kernel.args[..kernel.args.len().saturating_sub(triton.map_or(0, |triton| triton.scratch().len()))];
    let declared = kernel.declaration.as_deref().map(parameters_of).filter(|types| types.len() == own.len());
    let arguments = own
        .iter()
        .enumerate()
        .map(|(place, argument)| placeholder(argument, declared.as_ref().map(|types| types[place])));
    let has_block = triton.is_some() || kernel.required_block.is_some() || options.iter().any(|word| word == "--block");
    let block = if has_block { String::new() } else { format!(" --block {}", kernel.max_block.min(256)) };
    format!(
        "hiptime kernel {} --entry {} --grid BLOCKS{block} {}",
        join([file.to_string_lossy().into_owned()].iter().chain(options).map(|word| shell_word(word)), " "),
        shell_word(&kernel.name),
        join(arguments, " ")
    )
}

pub(crate) fn kernels(
    file: &Path,
    options: &[String],
    kernels: &[KernelInfo],
    triton: Option<&TritonLaunch>,
) -> String {
    let describe = |kernel: &KernelInfo| {
        let KernelInfo {
            target,
            vgprs,
            agprs,
            sgprs,
            vgpr_spills,
            sgpr_spills,
            lds_bytes,
            scratch_bytes,
            wave_size,
            max_block,
            ..
        } = kernel;
        let argument = |argument: &ArgumentInfo| match argument.kind {
            ArgumentKind::Pointer => format!("pointer at {}", argument.offset),
            _ => format!("{}-byte value at {}", argument.size, argument.offset),
        };
        let waves = kernel
            .occupancy
            .as_ref()
            .map_or("unknown".into(), |waves| occupancy(waves).replace('\n', "\n             "));
        let blocks =
            kernel.required_block.map_or(format!("up to {max_block}"), |block| format!("exactly {}", join(block, ",")));
        let dynamic = triton.map(|triton| format!(" and {} dynamic", triton.shared)).unwrap_or_default();
        format!(
            "{}\n  target     {target}, waves of {wave_size}, blocks of {blocks} threads\n  arguments  {}\n  \
             registers  {vgprs} VGPRs, {agprs} AGPRs, {sgprs} SGPRs; spills: {vgpr_spills} VGPRs, {sgpr_spills} SGPRs\n  \
             memory     LDS {lds_bytes} bytes{dynamic}, scratch {scratch_bytes} bytes\n  occupancy  {waves}\n  {}",
            kernel.declaration.as_ref().unwrap_or(&kernel.name),
            if kernel.args.is_empty() { "none".into() } else { join(kernel.args.iter().map(argument), ", ") },
            command(file, options, kernel, triton).trim_end(),
        )
    };
    if kernels.is_empty() { "it has no kernels".into() } else { join(kernels.iter().map(describe), "\n\n") }
}

pub(crate) fn findings(findings: &[Finding]) -> String {
    let line = |finding: &Finding| {
        format!("{:12}{}{}", finding.topic, if finding.found { "" } else { "missing: " }, finding.detail)
    };
    join(findings.iter().map(line), "\n")
}

pub(crate) fn timer_errors(report: &Report) -> String {
    let of = |method: Method| report.results.iter().filter(move |result| result.method == method);
    let cells = |result: &Measurement| {
        [
            time(result.time_us),
            error_of(result).map_or(result.status.to_string(), |error| format!("{:+.2}%", 100.0 * error)),
        ]
    };
    let label = |method: Method| {
        if method == Method::HostNosync { format!("{method}\n(launch only)") } else { method.to_string() }
    };
    let rows =
        Method::ALL.iter().map(|&method| [label(method)].into_iter().chain(of(method).flat_map(cells)).collect());
    let header: Vec<_> = ["method"]
        .into_iter()
        .chain(of(Method::Auto).flat_map(|result| [result.name.trim_start_matches("spin "), "error"]))
        .collect();
    let verdict = match report.warnings.as_slice() {
        [] => "auto agrees with the known durations, so its figures can be trusted here".into(),
        warnings => format!("warning: {}", join(warnings, "\n")),
    };
    format!("\nkernels of known duration on {}\n{}\n\n{verdict}", report.device, table_of_rows(&header, rows.collect()))
}
