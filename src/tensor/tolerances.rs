use super::DType;
use crate::error::{Result, input, require};
use crate::text::suggest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How far an output may be from the expected one: by `atol + rtol × |expected|`.
///
/// What is not given follows from the type and the values; docs/concepts/checking.md has the rule.
///
/// ```
/// let tolerances = hiptime::Tolerances::default().rtol(1e-3).atol_of("loss", 0.01);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tolerances {
    rtol: Amounts,
    atol: Amounts,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Amounts {
    general: Option<f64>,
    by_buffer: BTreeMap<String, f64>,
}

impl Amounts {
    fn over(&self, base: &Amounts) -> Amounts {
        let by_buffer = base.by_buffer.clone().into_iter().chain(self.by_buffer.clone()).collect();
        Amounts { general: self.general.or(base.general), by_buffer }
    }
}

impl Tolerances {
    /// The relative tolerance of all outputs. Integers beside floats stay exact.
    pub fn rtol(mut self, value: f64) -> Self {
        self.rtol.general = Some(value);
        self
    }

    /// The absolute tolerance of all outputs. Integers beside floats stay exact.
    pub fn atol(mut self, value: f64) -> Self {
        self.atol.general = Some(value);
        self
    }

    /// The relative tolerance of one buffer.
    pub fn rtol_of(mut self, buffer: impl Into<String>, value: f64) -> Self {
        self.rtol.by_buffer.insert(buffer.into(), value);
        self
    }

    /// The absolute tolerance of one buffer.
    pub fn atol_of(mut self, buffer: impl Into<String>, value: f64) -> Self {
        self.atol.by_buffer.insert(buffer.into(), value);
        self
    }

    /// From values that are each for the buffer of that name, or for all.
    pub(crate) fn from_lists(rtol: &[(Option<String>, f64)], atol: &[(Option<String>, f64)]) -> Self {
        let [rtol, atol] = [rtol, atol].map(|list| Amounts {
            general: list.iter().rfind(|(name, _)| name.is_none()).map(|(_, value)| *value),
            by_buffer: list.iter().filter_map(|(name, value)| Some((name.clone()?, *value))).collect(),
        });
        Tolerances { rtol, atol }
    }

    /// With those of `base` where it has none of its own.
    pub(crate) fn over(&self, base: &Tolerances) -> Self {
        Tolerances { rtol: self.rtol.over(&base.rtol), atol: self.atol.over(&base.atol) }
    }

    /// With each first name's tolerances also under the second.
    pub(crate) fn renamed<'a>(&self, names: impl Iterator<Item = (&'a String, &'a String)>) -> Self {
        let mut renamed = self.clone();
        for (from, to) in names {
            for (old, new) in [(&self.rtol, &mut renamed.rtol), (&self.atol, &mut renamed.atol)] {
                new.by_buffer.extend(old.by_buffer.get(from).map(|value| (to.clone(), *value)));
            }
        }
        renamed
    }

    /// With each buffer's tolerances under the name that `rename` gives.
    pub(crate) fn with_names(&self, rename: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let renamed = |amounts: &Amounts| {
            let by_buffer = amounts.by_buffer.iter().map(|(name, value)| Ok((rename(name)?, *value)));
            Ok::<_, crate::Error>(Amounts { general: amounts.general, by_buffer: by_buffer.collect::<Result<_>>()? })
        };
        Ok(Tolerances { rtol: renamed(&self.rtol)?, atol: renamed(&self.atol)? })
    }

    pub(crate) fn are_given(&self) -> bool {
        *self != Tolerances::default()
    }

    /// Refuses a value that is no tolerance, and a name that is none of `buffers`.
    pub(crate) fn check<'a>(&self, buffers: impl Iterator<Item = &'a String> + Clone) -> Result<()> {
        for (key, amounts) in [("rtol", &self.rtol), ("atol", &self.atol)] {
            for value in amounts.general.iter().chain(amounts.by_buffer.values()) {
                require!(*value >= 0.0, "rtol and atol cannot be negative, and {key} is {value}");
            }
            if let Some(name) = amounts.by_buffer.keys().find(|name| buffers.clone().all(|known| known != *name)) {
                return Err(input!("`{key}` names the unknown buffer `{name}`; {}", suggest(name, buffers)));
            }
        }
        Ok(())
    }

    /// The `rtol` and `atol` that were given for a buffer. `is_general` says whether those for all count.
    pub(crate) fn given(&self, buffer: &str, is_general: bool) -> [Option<f64>; 2] {
        [&self.rtol, &self.atol]
            .map(|amounts| amounts.by_buffer.get(buffer).copied().or(if is_general { amounts.general } else { None }))
    }
}

/// Room for another order of summation, and none for a narrower type or a wrong algorithm.
pub(crate) fn usual_tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e-9,
        DType::F32 => 1e-4,
        DType::F16 => 1e-2,
        DType::Bf16 => 5e-2,
        _ if dtype.is_float() => 0.25,
        _ => 0.0,
    }
}

/// GPUs may flush the subnormals of the wide types to zero. The narrow ones need theirs.
pub(crate) fn least_tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => f64::MIN_POSITIVE,
        DType::F32 | DType::Bf16 => f32::MIN_POSITIVE.into(),
        _ if dtype.is_float() => dtype.decode(1),
        _ => 0.0,
    }
}
