//! Peaks, occupancy, and what bounds a result, as text.

use super::columns::{cells, numbers, time};
use super::instructions::mix_lines;
use super::table::{Column, column, table};
use crate::study::explain::{ABOVE, NEAR};
use crate::text::{join, significant, size};
use crate::{Bound, Explanation, KernelUsage, LimitedBy, Measurement, Occupancy, Peaks};

const MOST_KERNELS: usize = 12;

fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.1), 100.0 * share)
}

fn share_of_bound(found: &Explanation) -> Option<f64> {
    match found.bound {
        Bound::Memory => found.bandwidth_share,
        Bound::Compute => found.flops_share,
        Bound::Launch => found.launch_share,
        Bound::Unknown => None,
    }
}

pub(super) fn level(found: &Explanation) -> &'static str {
    if found.in_cache { "last cache" } else { "memory" }
}

pub(super) fn bounds(results: &[&Measurement]) -> [Column; 2] {
    let of = |heading, cell: fn(&Explanation) -> Option<String>| {
        cells(heading, results, |result| result.explanation.as_deref().and_then(cell).unwrap_or_default())
    };
    let bound = |found: &Explanation| {
        Some(if found.bound == Bound::Memory && found.in_cache { "cache".into() } else { found.bound.to_string() })
    };
    [of("bound", bound), of("of peak", |found| share_of_bound(found).map(percent))]
}

fn verdict(result: &Measurement, found: &Explanation) -> String {
    let is_above = |share: Option<f64>| share.is_some_and(|share| share > ABOVE);
    match (found.bound, share_of_bound(found)) {
        (Bound::Launch, _) => "launch; give each kernel more to do, or fuse them".into(),
        (bound, Some(share)) if share < NEAR => {
            format!("{bound}, but at only {} of that peak: something else holds it back", percent(share))
        }
        (bound, Some(share)) => format!("{bound}, at {} of the peak", percent(share)),
        _ if is_above(found.bandwidth_share) || is_above(found.flops_share) => {
            "unknown; it beats a peak, so a nearer cache helps or its work is overstated".into()
        }
        _ if found.bandwidth_share.is_some() && found.flops_share.is_some() => {
            "unknown; it is far below every peak".into()
        }
        _ => {
            let cure = match (result.bytes, result.flops) {
                (None, None) => "give its bytes and flops",
                (None, _) => "give its bytes",
                (_, None) => "give its flops",
                _ if found.flops_share.is_none() => "there is no peak for the type that it computes in",
                _ => "the bandwidth's peak is not known",
            };
            format!("unknown; it is near no peak that its known work can be held against; {cure}")
        }
    }
}

pub(super) fn occupancy(
    Occupancy { waves_per_simd, max_waves_per_simd, limited_by, block, next, .. }: &Occupancy,
) -> String {
    let limit = match limited_by {
        LimitedBy::Vgprs => ", limited by VGPRs",
        LimitedBy::Sgprs => ", limited by SGPRs",
        LimitedBy::Lds => ", limited by LDS",
        LimitedBy::Block => ", limited by that size",
        _ => "",
    };
    let advice = next.iter().map(|next| {
        let amounts = [(next.vgprs, "VGPRs"), (next.sgprs, "SGPRs"), (next.lds_bytes, "bytes of LDS")];
        let needs = amounts.into_iter().filter_map(|(most, what)| Some(format!("{} {what}", most?)));
        format!("\nat most {} would give {}", join(needs, " and "), next.waves_per_simd)
    });
    format!("{waves_per_simd} of {max_waves_per_simd} waves per SIMD with blocks of {block}{limit}{}", join(advice, ""))
}

fn kernel(usage: &KernelUsage) -> String {
    let KernelUsage { name, launches, blocks, block, lds_bytes, vgprs, .. } = usage;
    let mut facts = vec![format!("{} of {block}", crate::text::count(blocks, "block"))];
    facts.extend((*launches > 1).then(|| format!("{launches} launches")));
    facts.extend(usage.arch.as_ref().map(|arch| format!("compiled for {arch}")));
    facts.extend(vgprs.map(|vgprs| format!("{vgprs} VGPRs")));
    facts.extend((*lds_bytes > 0).then(|| format!("{lds_bytes} bytes of LDS")));
    let waves = usage.occupancy.iter().map(|waves| format!("\n{}", occupancy(waves)).replace('\n', "\n    "));
    let code = usage.instructions.iter().flat_map(mix_lines).map(|(label, text)| format!("\n    {label:9}{text}"));
    format!("  {name}: {}{}", facts.join(", "), join(waves.chain(code), ""))
}

pub(crate) fn explanation(result: &Measurement, whose: &str) -> Option<String> {
    let found = result.explanation.as_deref()?;
    let against = |rate: Option<f64>, unit: &str, peak: Option<(f64, String)>, flag: &str| match (rate, peak) {
        (Some(rate), Some((peak, what))) => {
            format!("{} of {} {unit}, the {what} peak ({})", significant(rate), significant(peak), percent(rate / peak))
        }
        (Some(rate), None) => format!("{} {unit}, with no peak to hold that against", significant(rate)),
        (None, _) => format!("no {flag} are known"),
    };
    let bandwidth = found.peak_gb_per_s.map(|peak| (peak, format!("{}'s", level(found))));
    let arithmetic = found.arithmetic.as_ref().map(|peak| (peak.gflop_per_s, peak.label()));
    let mut lines = vec![
        format!("bound{whose}: {}", verdict(result, found)),
        format!("  bandwidth   {}", against(result.gb_per_s(), "GB/s", bandwidth, "bytes")),
        format!("  arithmetic  {}", against(result.gflop_per_s(), "GFLOP/s", arithmetic, "flops")),
    ];
    lines.extend(found.launch_share.map(|share| format!("  launching   {} of the time", percent(share))));
    lines.extend(found.kernels.iter().take(MOST_KERNELS).map(kernel));
    let more = found.kernels.len().saturating_sub(MOST_KERNELS);
    lines.extend((more > 0).then(|| format!("  and {more} more; --json lists all")));
    Some(lines.join("\n"))
}

pub(crate) fn peaks(peaks: &Peaks) -> String {
    let rate = |rate: Option<f64>| rate.map_or("not measured".into(), |rate| format!("{} GB/s", significant(rate)));
    let types = indexmap::IndexSet::<_>::from_iter(peaks.arithmetic.iter().map(|peak| peak.dtype.clone()));
    let of_kind = |heading, is_matrix| {
        let find =
            |dtype: &String| peaks.arithmetic.iter().find(|peak| peak.dtype == *dtype && peak.is_matrix == is_matrix);
        numbers(heading, types.iter().map(|dtype| Some(find(dtype)?.gflop_per_s)))
    };
    let arithmetic = vec![column("GFLOP/s", types.iter().cloned()), of_kind("vector", false), of_kind("matrix", true)];
    format!(
        "\npeaks, as measured here\nmemory      {}\nlast cache  {}, of {}\na launch    {}\n{}",
        rate(peaks.memory_gb_per_s),
        rate(peaks.cache_gb_per_s),
        size(peaks.cache_bytes),
        time(Some(peaks.launch_us)),
        if types.is_empty() { String::new() } else { table(arithmetic) }
    )
}
