//! Which peak bounds a measurement. Nothing here touches a device.

use crate::results::{ArithmeticPeak, Bound, Cache, Explanation, Measurement, Method, Peaks};
use crate::tensor::DType;

/// A peak that accounts for this fraction of the time is the bound, whatever else is not known.
pub(crate) const NEAR: f64 = 0.5;
/// Peaks are measured too, so only beyond this fraction is one not the right peak.
pub(crate) const ABOVE: f64 = 1.1;

/// What is known of a workload besides its measurement.
#[derive(Default)]
pub(super) struct Traits {
    pub dtype: Option<DType>,
    /// The built-in ops use no matrix instructions.
    pub is_vector_only: bool,
    /// The bytes of its buffers.
    pub footprint: Option<f64>,
    pub launches: u64,
}

/// The fraction of the time that each peak accounts for, where that is known.
struct Fractions {
    launch: Option<f64>,
    compute: Option<f64>,
    memory: Option<f64>,
}

impl Fractions {
    fn bound(&self) -> Bound {
        let all = [(Bound::Launch, self.launch), (Bound::Compute, self.compute), (Bound::Memory, self.memory)];
        let known = all.into_iter().filter_map(|(bound, fraction)| Some((bound, fraction?)));
        let Some((nearest, fraction)) = known.max_by(|(_, a), (_, b)| a.total_cmp(b)) else { return Bound::Unknown };
        if fraction > ABOVE {
            return Bound::Unknown;
        }
        let is_whole_roofline_known = self.compute.is_some() && self.memory.is_some();
        if fraction >= NEAR || (nearest != Bound::Launch && is_whole_roofline_known) { nearest } else { Bound::Unknown }
    }
}

impl Peaks {
    /// Holds a measurement of a closure against these peaks, by the `bytes` and `flops` that you have set in it.
    /// `dtype` is the type that it computes in.
    pub fn explain(&self, measured: &Measurement, dtype: Option<DType>) -> Explanation {
        self.explain_with(measured, &Traits { dtype, footprint: measured.bytes, launches: 1, ..Default::default() })
    }

    pub(super) fn explain_with(&self, measured: &Measurement, traits: &Traits) -> Explanation {
        let fits = traits.footprint.is_some_and(|bytes| bytes <= self.cache_bytes as f64);
        let in_cache = fits && measured.cache == Cache::Warm;
        let peak_gb_per_s = if in_cache { self.cache_gb_per_s } else { self.memory_gb_per_s };
        let arithmetic = measured.gflop_per_s().and_then(|rate| self.arithmetic_for(traits, rate)).cloned();
        let bandwidth_share = measured.gb_per_s().zip(peak_gb_per_s).map(|(rate, peak)| rate / peak);
        let flops_share = measured.gflop_per_s().zip(arithmetic.as_ref()).map(|(rate, peak)| rate / peak.gflop_per_s);
        let launch_share = self.launch_fraction(measured, traits.launches);
        let bound = Fractions { launch: launch_share, compute: flops_share, memory: bandwidth_share }.bound();
        let kernels = Vec::new();
        Explanation { bound, bandwidth_share, flops_share, launch_share, in_cache, peak_gb_per_s, arithmetic, kernels }
    }

    /// The fraction of the time that launching accounts for.
    fn launch_fraction(&self, measured: &Measurement, launches: u64) -> Option<f64> {
        if measured.method == Method::HostNosync {
            return None;
        }
        let time_us = measured.time_us.filter(|&time| time > 0.0)?;
        // With no gate, the device waits for the host.
        let is_gated = matches!(measured.method, Method::Auto | Method::Graph | Method::EventList);
        let host_us = if is_gated { 0.0 } else { measured.host_us.unwrap_or(0.0) };
        let launch_us = (launches as f64 * self.launch_us).max(host_us);
        Some((launch_us / time_us).min(1.0))
    }

    /// The fastest for its type. A type with no instructions of its own is computed in f32.
    fn arithmetic_for(&self, traits: &Traits, rate: f64) -> Option<&ArithmeticPeak> {
        let fastest = |dtype: &str| {
            let usable = |peak: &&ArithmeticPeak| peak.dtype == dtype && !(peak.is_matrix && traits.is_vector_only);
            self.arithmetic.iter().filter(usable).max_by(|a, b| a.gflop_per_s.total_cmp(&b.gflop_per_s))
        };
        match traits.dtype? {
            DType::F64 => fastest("f64"),
            DType::I8 | DType::U8 => fastest("i8"),
            dtype if !dtype.is_float() => None,
            _ if traits.is_vector_only => fastest("f32"),
            DType::F32 => {
                let needs_tf32 = fastest("f32").is_some_and(|peak| rate > ABOVE * peak.gflop_per_s);
                if needs_tf32 { fastest("tf32").or(fastest("f32")) } else { fastest("f32") }
            }
            dtype if dtype.size() == 1 => fastest("f8").or(fastest("f16")).or(fastest("f32")),
            dtype => fastest(&dtype.to_string()).or(fastest("f32")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peaks() -> Peaks {
        let all = [("f32", false, 1e4), ("f16", false, 2e4), ("f16", true, 2e5), ("tf32", true, 1e5)];
        let peak = |(dtype, is_matrix, gflop_per_s): (&str, _, _)| ArithmeticPeak {
            dtype: dtype.into(),
            is_matrix,
            gflop_per_s,
        };
        Peaks {
            memory_gb_per_s: Some(1000.0),
            cache_gb_per_s: Some(4000.0),
            cache_bytes: 10_000_000,
            launch_us: 2.0,
            arithmetic: all.map(peak).into(),
        }
    }

    fn taking(time_us: f64, bytes: Option<f64>, flops: Option<f64>) -> Measurement {
        Measurement { time_us: Some(time_us), bytes, flops, ..Default::default() }
    }

    #[test]
    fn the_nearest_peak_is_the_bound_unless_one_that_is_not_known_may_be_nearer() {
        for (time_us, bytes, flops, expected) in [
            (125.0, Some(1e8), Some(1e8), Bound::Memory),
            (125.0, Some(1e8), None, Bound::Memory),
            (1e4, Some(1e8), Some(1e10), Bound::Compute),
            (2.5, None, None, Bound::Launch),
            (2.5, Some(1e3), Some(1e3), Bound::Launch),
            (1e4, Some(1e8), None, Bound::Unknown),
            (1e4, None, None, Bound::Unknown),
            (1e4, Some(1e3), Some(1e3), Bound::Unknown),
            (10.0, Some(1e8), Some(1e3), Bound::Unknown),
        ] {
            let found = peaks().explain(&taking(time_us, bytes, flops), Some(DType::F32));
            assert_eq!(found.bound, expected, "{found:?}");
            assert_eq!(
                [found.bandwidth_share, found.flops_share].map(|fraction| fraction.is_some()),
                [bytes.is_some(), flops.is_some()]
            );
        }
    }

    #[test]
    fn only_a_warm_run_that_fits_is_held_against_the_cache() {
        let fraction = |bytes, cache| {
            peaks().explain(&Measurement { cache, ..taking(20.0, Some(bytes), None) }, None).bandwidth_share
        };
        assert_eq!(
            [fraction(8e6, Cache::Warm), fraction(8e6, Cache::Cold), fraction(16e6, Cache::Warm)],
            [0.1, 0.4, 0.8].map(Some)
        );
    }

    #[test]
    fn arithmetic_is_held_against_the_fastest_that_it_may_be_using() {
        let peaks = peaks();
        let traits = |dtype, is_vector_only| Traits { dtype, is_vector_only, ..Default::default() };
        for (dtype, is_op, rate, expected) in [
            (Some(DType::F16), false, 1.0, "f16 matrix"),
            (Some(DType::F16), true, 1.0, "f32 vector"),
            (Some(DType::Bf16), false, 1.0, "f32 vector"),
            (Some(DType::F32), false, 9e3, "f32 vector"),
            (Some(DType::F32), false, 5e4, "tf32 matrix"),
            (Some(DType::I32), false, 1.0, ""),
            (None, false, 1.0, ""),
        ] {
            assert_eq!(
                peaks.arithmetic_for(&traits(dtype, is_op), rate).map(ArithmeticPeak::label).unwrap_or_default(),
                expected
            );
        }
    }
}
