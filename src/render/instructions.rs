//! Instructions as text: their mix, their listing, and what differs between the code of two results.

use super::table::{column, table};
use crate::text::join;
use crate::{Instruction, InstructionClass, Instructions, KernelUsage, Measurement};
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// The largest of a kernel's loops are shown, and the largest of a program's kernels compared.
const MOST_LOOPS: usize = 3;
const MOST_COMPARED: usize = 3;

fn widths_text(widths: &BTreeMap<u32, u32>) -> String {
    join(widths.iter().rev().map(|(bytes, number)| format!("{number}×{bytes}B")), " + ")
}

fn mix(counted: &Instructions) -> String {
    let classes = counted.by_class.iter().filter(|(_, number)| **number > 0);
    format!("{}: {}", counted.total, join(classes.map(|(class, number)| format!("{number} {class}")), ", "))
}

fn widths(counted: &Instructions) -> Option<String> {
    let all = counted.widths.iter().map(|(name, widths)| format!("{name} {}", widths_text(widths)));
    (!counted.widths.is_empty()).then(|| join(all, "; "))
}

fn largest_loops(counted: &Instructions) -> Vec<&Instructions> {
    let mut loops = Vec::from_iter(&counted.loops);
    loops.sort_by_key(|each| std::cmp::Reverse(each.total));
    loops
}

/// Each line with its label.
pub(super) fn mix_lines(counted: &Instructions) -> Vec<(&'static str, String)> {
    let mut lines = vec![("code", mix(counted))];
    lines.extend(widths(counted).map(|widths| ("  widths", widths)));
    for each in largest_loops(counted).into_iter().take(MOST_LOOPS) {
        lines.push(("loop", format!("at {:#x}, {}", each.offset, mix(each))));
        lines.extend(widths(each).map(|widths| ("  widths", widths)));
    }
    let more = counted.loops.len().saturating_sub(MOST_LOOPS);
    lines.extend((more > 0).then(|| ("", format!("and {more} smaller; --json lists all"))));
    lines
}

pub(super) fn listing(instructions: &[Instruction]) -> String {
    let mut sources = BTreeMap::new();
    let mut last_place = None;
    let mut lines = Vec::new();
    for Instruction { offset, text, target, file, line, .. } in instructions {
        if let Some((file, line)) = file.as_ref().zip(*line)
            && last_place.replace((file, line)) != Some((file, line))
        {
            let source =
                sources.entry(file).or_insert_with(|| crate::text::read_text(file.as_ref()).unwrap_or_default());
            let quoted = source.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default().trim();
            lines.push(format!("; {file}:{line}  {quoted}"));
        }
        let target = target.map(|target| format!("  ; to {target:#x}")).unwrap_or_default();
        lines.push(format!("  {offset:#06x}  {text}{target}"));
    }
    lines.join("\n")
}

fn facts(kernel: &KernelUsage) -> IndexMap<String, String> {
    let figures = [
        ("blocks", Some(kernel.blocks)),
        ("threads in a block", Some(kernel.block.into())),
        ("VGPRs", kernel.vgprs.map(u64::from)),
        ("SGPRs", kernel.sgprs.map(u64::from)),
        ("spills", kernel.spills.map(u64::from)),
        ("bytes of scratch", kernel.scratch_bytes.map(u64::from)),
        ("bytes of LDS", Some(kernel.lds_bytes.into())),
        ("waves per SIMD", kernel.occupancy.as_ref().map(|occupancy| occupancy.waves_per_simd.into())),
        ("instructions", kernel.instructions.as_ref().map(|counted| counted.total.into())),
    ];
    let known = figures.into_iter().filter_map(|(name, figure)| Some((name.to_owned(), figure?.to_string())));
    let mut facts = IndexMap::from_iter(known);
    let Some(counted) = &kernel.instructions else { return facts };
    if let Some(largest) = largest_loops(counted).first() {
        facts.insert("largest loop".into(), largest.total.to_string());
        let classes =
            largest.by_class.iter().filter(|(class, number)| **class != InstructionClass::Other && **number > 0);
        facts.extend(classes.map(|(class, number)| (format!("its {class}"), number.to_string())));
    }
    facts.extend(counted.widths.iter().map(|(name, widths)| (format!("{name} widths"), widths_text(widths))));
    facts
}

fn kernel_differences(heading: &str, sides: [(&str, &KernelUsage); 2]) -> Option<String> {
    let [one, other] = sides.map(|(_, kernel)| facts(kernel));
    let names = crate::text::distinct(one.keys().chain(other.keys()).filter(|name| one.get(*name) != other.get(*name)));
    let cells = |label, facts: &IndexMap<String, String>| {
        column(label, names.iter().map(|name| facts.get(*name).map_or("none".into(), String::clone)))
    };
    let names_column = column(heading, names.iter().map(|name| name.to_string()));
    (!names.is_empty()).then(|| table(vec![names_column, cells(sides[0].0, &one), cells(sides[1].0, &other)]))
}

/// Each result comes with its label. Kernels are paired by name, unless each side has only one.
pub(super) fn differences(sides: [(&str, &Measurement); 2]) -> Option<String> {
    let [(label, one), (other_label, other)] = sides;
    let [kernels, others] = [&one.explanation.as_ref()?.kernels, &other.explanation.as_ref()?.kernels];
    let pairs = match (&kernels[..], &others[..]) {
        ([only], [other]) => vec![("what differs".to_owned(), only, other)],
        _ => {
            let pairs = kernels.iter().filter_map(|kernel| {
                let other = others.iter().find(|other| other.name == kernel.name)?;
                Some((format!("what differs in {}", kernel.name), kernel, other))
            });
            pairs.collect()
        }
    };
    if pairs.is_empty() {
        return None;
    }
    let tables = pairs
        .iter()
        .filter_map(|(heading, one, other)| kernel_differences(heading, [(label, one), (other_label, other)]));
    let mut parts = Vec::from_iter(tables.take(MOST_COMPARED));
    let has_registers = kernels.iter().chain(others).any(|kernel| kernel.vgprs.is_some());
    if !has_registers {
        parts.push("give --arch, like gfx942, to compare their registers and instructions".into());
    } else if parts.is_empty() {
        parts.push(format!("{label} and {other_label} have the same launch, resources and counts of instructions"));
    }
    Some(parts.join("\n\n"))
}
