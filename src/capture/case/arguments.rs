//! A launch's arguments: read from the application, and written as a program file has them.

use super::modules::KernelCode;
use crate::capture::paused::{Paused, half_word, word};
use crate::code::amdgpu::Declaration;
use crate::code::{Class, Parameter};
use crate::error::{Result, require};
use crate::tensor::DType;
use crate::text::join;
use crate::workload::Argument;
use hiptime_preload::protocol::Launch;

/// What a launch was given for one parameter.
pub(super) struct Given {
    pub is_pointer: bool,
    pub bytes: Vec<u8>,
    pub declared: Declaration,
}

/// An argument as a program file has it.
pub(super) enum ArgumentText {
    Single(String),
    Struct(Vec<String>),
}

/// A struct up to this size is written as numbers, and a larger one as bytes.
const LONGEST_NUMBERS: usize = 64;
/// The size of `hipLaunchAttribute`, which has its kind first and its value from byte 8 on.
const ATTRIBUTE_BYTES: usize = 72;

fn asks_for_cooperation(attribute: &[u8]) -> bool {
    const COOPERATIVE: u32 = 2;
    half_word(attribute, 0) == COOPERATIVE && half_word(attribute, 8) != 0
}

fn asks_for_clusters(attribute: &[u8]) -> bool {
    const CLUSTER: u32 = 4;
    half_word(attribute, 0) == CLUSTER && (0..3).any(|axis| half_word(attribute, 8 + 4 * axis) > 1)
}

/// Refuses what a program file could not launch the same way.
pub(super) fn check_is_plain(paused: &Paused, launch: &Launch) -> Result<()> {
    require!(
        launch.form != Launch::ON_SEVERAL_DEVICES,
        "it is launched on several devices at once, which a program file cannot do"
    );
    let attributes = paused.read(launch.attributes, ATTRIBUTE_BYTES as u64 * u64::from(launch.attribute_count))?;
    let is_cooperative = launch.form != Launch::PLAIN || attributes.chunks(ATTRIBUTE_BYTES).any(asks_for_cooperation);
    require!(!is_cooperative, "it is a cooperative launch, which a program file cannot make");
    let has_clusters = attributes.chunks(ATTRIBUTE_BYTES).any(asks_for_clusters);
    require!(!has_clusters, "it is launched in clusters, which a program file cannot do");
    Ok(())
}

/// The arguments that a launch passes as one buffer, in `extra`. Zeros stand for what that lacks.
fn read_packed(paused: &Paused, launch: &Launch, parameters: &[Parameter]) -> Result<Vec<u8>> {
    let end = parameters.iter().map(|parameter| parameter.offset + parameter.size).max().unwrap_or(0);
    let mut packed = Vec::new();
    if launch.parameters == 0 && launch.extra != 0 {
        let extra = paused.read(launch.extra, 32)?;
        let address = word(&extra, 8);
        let size = paused.read_word(word(&extra, 24))?;
        packed = paused.read(address, size.min(end as u64))?;
    }
    packed.resize(end, 0);
    Ok(packed)
}

pub(super) fn read(paused: &Paused, launch: &Launch, code: &KernelCode) -> Result<Vec<Given>> {
    let packed = read_packed(paused, launch, &code.parameters)?;
    let mut arguments = Vec::new();
    for (index, Parameter { class, size, offset }) in code.parameters.iter().enumerate() {
        let bytes = if launch.parameters == 0 {
            packed[*offset..offset + size].into()
        } else {
            let address = paused.read_word(launch.parameters + 8 * index as u64)?;
            paused.read(address, *size as u64)?
        };
        arguments.push(Given {
            is_pointer: *class == Class::Pointer && *size == 8,
            bytes,
            declared: code.declarations[index].clone(),
        });
    }
    Ok(arguments)
}

fn hexadecimal(bytes: &[u8]) -> String {
    format!("bytes={}", join(bytes.iter().map(|byte| format!("{byte:02x}")), ""))
}

/// One pattern of bits, read as an integer and as a float.
struct Readings {
    integer: i64,
    float: String,
    /// A larger integer is more likely a float.
    largest_usual_integer: u64,
}

impl Readings {
    /// `None` unless there are 4 or 8 bytes.
    fn of(bytes: &[u8]) -> Option<Self> {
        if let Ok(bytes) = bytes.try_into() {
            let float = format!("{:?}", f32::from_le_bytes(bytes));
            Some(Readings { integer: i32::from_le_bytes(bytes).into(), float, largest_usual_integer: 1 << 28 })
        } else if let Ok(bytes) = bytes.try_into() {
            let float = format!("{:?}", f64::from_le_bytes(bytes));
            Some(Readings { integer: i64::from_le_bytes(bytes), float, largest_usual_integer: 1 << 48 })
        } else {
            None
        }
    }

    fn is_likely_float(&self) -> bool {
        let is_usual_float = self.float.parse().is_ok_and(|float: f64| (1e-12..1e12).contains(&float.abs()));
        is_usual_float && self.integer.unsigned_abs() > self.largest_usual_integer
    }
}

/// The same bits, as the number that they most likely are. Zero could be any type's.
fn number(bytes: &[u8]) -> String {
    if let [byte] = bytes {
        return format!("u8={byte}");
    }
    let Some(readings) = Readings::of(bytes) else { return hexadecimal(bytes) };
    if readings.integer == 0 {
        return hexadecimal(bytes);
    }
    let bits = 8 * bytes.len();
    let text = if readings.is_likely_float() {
        format!("f{bits}={}", readings.float)
    } else {
        format!("i{bits}={}", readings.integer)
    };
    if packs_to(&text, bytes) { text } else { hexadecimal(bytes) }
}

fn packs_to(text: &str, bytes: &[u8]) -> bool {
    text.parse::<Argument>().is_ok_and(|argument| argument.to_bytes().as_deref() == Some(bytes))
}

/// `None` if no text of that type has these very bits, as for a NaN with a payload.
fn number_as(dtype: DType, bytes: &[u8]) -> Option<String> {
    let bits = dtype.elements(bytes).next()?;
    let value = match dtype {
        DType::I64 => bits.cast_signed().to_string(),
        DType::U64 => bits.to_string(),
        DType::F64 => format!("{:?}", dtype.decode(bits)),
        _ if dtype.is_float() => format!("{:?}", dtype.decode(bits) as f32),
        _ => dtype.decode(bits).to_string(),
    };
    let text = format!("{dtype}={value}");
    packs_to(&text, bytes).then_some(text)
}

/// The fields for a stretch of a struct that has no pointer.
fn plain_fields(bytes: &[u8], as_numbers: bool) -> Vec<String> {
    if as_numbers {
        bytes.chunks(4).map(number).collect()
    } else if bytes.is_empty() {
        Vec::new()
    } else {
        vec![hexadecimal(bytes)]
    }
}

impl Given {
    /// Its aligned words, any of which may be a pointer.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        // A struct with an aligned pointer in it has a multiple of that size.
        let words = if self.bytes.len().is_multiple_of(8) { self.bytes.as_chunks::<8>().0 } else { &[] };
        words.iter().map(|word| u64::from_le_bytes(*word))
    }

    /// `view_at` names the memory at an address.
    pub fn text(&self, view_at: impl Fn(u64) -> Option<String>) -> ArgumentText {
        let views = Vec::from_iter(self.words().map(view_at));
        if self.is_pointer {
            return ArgumentText::Single(views[0].clone().unwrap_or_else(|| "null".into()));
        }
        if views.iter().all(Option::is_none)
            && let Some(text) = self.declared.dtype.and_then(|dtype| number_as(dtype, &self.bytes))
        {
            return ArgumentText::Single(text);
        }
        let is_short = self.bytes.len() <= LONGEST_NUMBERS && self.bytes.len().is_multiple_of(4);
        if views.iter().all(Option::is_none) && (self.bytes.len() <= 8 || !is_short) {
            return ArgumentText::Single(number(&self.bytes));
        }
        let mut fields = Vec::new();
        let mut start = 0;
        for (index, view) in views.into_iter().enumerate() {
            let Some(view) = view else { continue };
            fields.extend(plain_fields(&self.bytes[start..8 * index], is_short));
            fields.push(view);
            start = 8 * index + 8;
        }
        fields.extend(plain_fields(&self.bytes[start..], is_short));
        ArgumentText::Struct(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::Rng;

    #[test]
    fn numbers_read_as_they_were_most_likely_meant() {
        let texts =
            [&1000i32.to_le_bytes()[..], &0.1f32.to_le_bytes(), &(-3i64).to_le_bytes(), &2.5f64.to_le_bytes(), &[0; 4]];
        assert_eq!(texts.map(number), ["i32=1000", "f32=0.1", "i64=-3", "f64=2.5", "bytes=00000000"]);
    }

    #[test]
    fn a_declared_type_comes_before_any_guess() {
        assert_eq!(number_as(DType::F32, &[0; 4]).unwrap(), "f32=0.0");
        assert_eq!(number_as(DType::I64, &(-1i64 << 62).to_le_bytes()).unwrap(), "i64=-4611686018427387904");
        assert_eq!(number_as(DType::U32, &1f32.to_le_bytes()).unwrap(), "u32=1065353216");
        assert_eq!(number_as(DType::F32, &[0; 8]), None);
    }

    #[test]
    fn any_value_is_written_so_that_it_packs_to_the_same_bytes() {
        let mut random = crate::stats::seeded(1);
        for length in (1..100).cycle().take(5000) {
            let bytes = Vec::from_iter((0..length).map(|_| if random.random() { random.random() } else { 0u8 }));
            let dtype = [None, Some(DType::F16), Some(DType::F32), Some(DType::I64)][random.random_range(0..4)];
            let given = Given { is_pointer: false, bytes: bytes.clone(), declared: Declaration { name: None, dtype } };
            let fields = match given.text(|word| (word == 0).then(|| "null".into())) {
                ArgumentText::Single(text) => vec![text],
                ArgumentText::Struct(fields) => fields,
            };
            let packed = Argument::Struct(fields.iter().map(|field| field.parse().unwrap()).collect()).to_bytes();
            assert_eq!(packed, Some(bytes), "{fields:?}");
        }
    }
}
