//! The commands that describe code and devices: `inspect`, `devices` and `doctor`.

use super::exit::{DONE, WORK_FAILED};
use super::grammar::InspectArgs;
use super::output::print;
use super::programs::At;
use super::terminal::{ProgressDisplay, tell};
use crate::isolate::Runner;
use crate::render::{self, Inspected, MOST_DETAILED, wrapped};
use crate::study::explain::{measure_peaks, resource_warnings};
use crate::study::{doctor, inspect_decoding, set_launch};
use crate::text::join;
use crate::{Context, Device, InspectOptions, KernelInfo, Options, Params};
use anyhow::Result;
use serde_json::json;
use std::collections::BTreeMap;

pub(super) fn inspect(arguments: &InspectArgs) -> Result<u8> {
    let InspectArgs { file, arch, entry, sort, asm, block, shared, compiling, json } = arguments;
    let code = compiling.code(file, At(&Params::new()))?;
    let options = InspectOptions { arch: arch.clone(), entries: entry.clone(), sort: sort.clone(), asm: *asm };
    let found = inspect_decoding(&code, &options, if *json { usize::MAX } else { MOST_DETAILED })?;
    let mut kernels = found.kernels;
    found.undecoded.iter().for_each(|cause| tell(format_args!("some instructions were not counted: {cause}")));
    if kernels.is_empty() && code.is_source() {
        tell("a template has no code until it has an instance; name one, like --entry 'scale<float, 4>'");
    }
    let triton = if code.is_source() { None } else { crate::workload::triton::TritonLaunch::beside(file)? };
    let threads = block
        .as_ref()
        .map(|sizes| sizes.iter().fold(1u32, |all, &size| all.saturating_mul(size.min(u32::MAX.into()) as u32)));
    let threads = threads.or(triton.as_ref().map(|triton| triton.block()));
    let given_shared = shared.map(|bytes| bytes.to_string());
    let shared = shared.or(triton.as_ref().map(|triton| triton.shared));
    let mut warnings = Vec::new();
    if threads.is_some() || shared.is_some() {
        warnings.extend(set_launch(&mut kernels, threads, shared.unwrap_or(0))?.iter().map(ToString::to_string));
    }
    // Among many, the table has the same in its columns.
    if kernels.len() <= MOST_DETAILED {
        warnings.extend(kernels.iter().filter_map(resource_warning));
    }
    warnings.iter().take(MOST_DETAILED).for_each(|warning| tell(format_args!("warning: {warning}")));
    if *json {
        print(&serde_json::to_string_pretty(&BTreeMap::from([("kernels", &kernels)]))?)?;
        return Ok(DONE);
    }
    let launch = [("--block", block.as_ref().map(|sizes| join(sizes, ","))), ("--shared", given_shared)];
    let launch = launch.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten();
    let inspected =
        Inspected { file, options: compiling.words().into_iter().chain(launch).collect(), triton: triton.as_ref() };
    print(&wrapped(&render::kernels(&inspected, &kernels), std::io::stdout()))?;
    Ok(DONE)
}

fn resource_warning(kernel: &KernelInfo) -> Option<String> {
    let spills = kernel.vgpr_spills.saturating_add(kernel.sgpr_spills);
    Some(resource_warnings(&format!("{} for {}", kernel.name, kernel.arch), spills, kernel.scratch_bytes)?.to_string())
}

pub(super) fn devices(json: bool) -> Result<u8> {
    let listed = crate::devices();
    listed.iter().filter_map(|device| device.as_ref().err()).for_each(|error| tell(format_args!("error: {error}")));
    let found: Vec<_> = listed.iter().flatten().collect();
    print(&if json { format!("{:#}", json!({"devices": found})) } else { render::devices(&found) })?;
    Ok(if found.len() == listed.len() { DONE } else { WORK_FAILED })
}

pub(super) fn doctor(device: Device, json: bool) -> Result<u8> {
    let findings = doctor::survey();
    if json {
        findings
            .iter()
            .filter(|finding| !finding.found)
            .for_each(|finding| tell(format_args!("{}: {}", finding.topic.trim(), finding.detail)));
    } else {
        print(&wrapped(&render::findings(&findings), std::io::stdout()))?;
    }
    let (report, clocks, peaks) = {
        let progress = ProgressDisplay::start();
        let ctx = Context::open(device)?;
        let options = Options { control: progress.control.clone(), ..Default::default() };
        (
            doctor::examine(&ctx, &options)?,
            doctor::examine_clocks(&ctx, &options)?,
            measure_peaks(&mut Runner::local(&ctx, &options)),
        )
    };
    peaks.as_ref().err().iter().for_each(|error| tell(format_args!("the peaks could not be measured: {error}")));
    let mut whole = serde_json::to_value(&report)?;
    (whole["findings"], whole["peaks"]) = (json!(findings), json!(peaks.as_ref().ok()));
    whole["clocks"] = json!(clocks);
    let text = || {
        peaks
            .iter()
            .map(render::peaks)
            .chain([render::clock_errors(&clocks), render::timer_errors(&report)])
            .collect::<Vec<_>>()
            .join("\n")
    };
    print(&if json { format!("{whole:#}") } else { text() })?;
    Ok(DONE)
}
