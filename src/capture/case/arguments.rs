//! A launch's arguments: read from the application, and written as a program file has them.

use crate::capture::paused::{Paused, half_word, word};
use crate::code::{Class, Parameter};
use crate::error::{Result, require};
use crate::text::join;
use crate::workload::Argument;
use hiptime_preload::protocol::Launch;

pub(super) struct Given {
    pub is_pointer: bool,
    pub bytes: Vec<u8>,
}

/// A struct up to this size is written as numbers, and a larger one as bytes.
const LONGEST_NUMBERS: usize = 64;

/// Refuses what a program file could not launch the same way.
pub(super) fn check_is_plain(paused: &Paused, launch: &Launch) -> Result<()> {
    const ATTRIBUTE_BYTES: u64 = 72;
    const COOPERATIVE: u32 = 2;
    const CLUSTER: u32 = 4;
    require!(
        launch.form != Launch::ON_SEVERAL_DEVICES,
        "it is launched on several devices at once, which a program file cannot do"
    );
    let attributes = paused.read(launch.attributes, ATTRIBUTE_BYTES * u64::from(launch.attribute_count))?;
    let has = |which, least| {
        let values = |attribute: &[u8]| {
            (0..if which == CLUSTER { 3 } else { 1 }).any(|place| half_word(attribute, 8 + 4 * place) >= least)
        };
        attributes
            .chunks(ATTRIBUTE_BYTES as usize)
            .any(|attribute| half_word(attribute, 0) == which && values(attribute))
    };
    require!(
        launch.form == Launch::PLAIN && !has(COOPERATIVE, 1),
        "it is a cooperative launch, which a program file cannot make"
    );
    require!(!has(CLUSTER, 2), "it is launched in clusters, which a program file cannot do");
    Ok(())
}

pub(super) fn read(paused: &Paused, launch: &Launch, parameters: &[Parameter]) -> Result<Vec<Given>> {
    let end = parameters.iter().map(|parameter| parameter.offset + parameter.size).max().unwrap_or(0);
    let mut packed = Vec::new();
    if launch.parameters == 0 && launch.extra != 0 {
        let extra = paused.read(launch.extra, 32)?;
        packed = paused.read(word(&extra, 8), paused.read_word(word(&extra, 24))?.min(end as u64))?;
    }
    packed.resize(end, 0);
    let given = |(place, Parameter { class, size, offset }): (usize, &Parameter)| {
        let bytes = match launch.parameters {
            0 => packed[*offset..offset + size].into(),
            pointers => paused.read(paused.read_word(pointers + 8 * place as u64)?, *size as u64)?,
        };
        Ok(Given { is_pointer: *class == Class::Pointer && *size == 8, bytes })
    };
    parameters.iter().enumerate().map(given).collect()
}

fn hexadecimal(bytes: &[u8]) -> String {
    format!("bytes={}", join(bytes.iter().map(|byte| format!("{byte:02x}")), ""))
}

/// The same bits, as the number that they most likely are. Zero could be any type's.
fn number(bytes: &[u8]) -> String {
    let (whole, real, widest) = match *bytes {
        [a, b, c, d] => {
            (i32::from_le_bytes([a, b, c, d]).into(), format!("{:?}", f32::from_le_bytes([a, b, c, d])), 1 << 28)
        }
        [_, _, _, _, _, _, _, _] => (word(bytes, 0) as i64, format!("{:?}", f64::from_bits(word(bytes, 0))), 1 << 48),
        [byte] => return format!("u8={byte}"),
        _ => return hexadecimal(bytes),
    };
    let (bits, is_usual_real) =
        (8 * bytes.len(), real.parse().is_ok_and(|real: f64| (1e-12..1e12).contains(&real.abs())));
    let text = match whole {
        0 => return hexadecimal(bytes),
        _ if whole.unsigned_abs() > widest && is_usual_real => format!("f{bits}={real}"),
        _ => format!("i{bits}={whole}"),
    };
    let is_exact =
        text.parse::<Argument>().ok().and_then(|argument| argument.to_bytes()).is_some_and(|parsed| parsed == bytes);
    if is_exact { text } else { hexadecimal(bytes) }
}

impl Given {
    /// Its aligned words, any of which may be a pointer.
    pub fn words(&self) -> impl Iterator<Item = u64> {
        // A struct with an aligned pointer in it has a multiple of that size.
        let words = if self.bytes.len().is_multiple_of(8) { self.bytes.as_chunks::<8>().0 } else { &[] };
        words.iter().map(|word| u64::from_le_bytes(*word))
    }

    /// One text, or with `true` the fields of a struct. `view_at` names the memory at an address.
    pub fn fields(&self, view_at: impl Fn(u64) -> Option<String>) -> (Vec<String>, bool) {
        let views = Vec::from_iter(self.words().map(view_at));
        if self.is_pointer {
            return (vec![views[0].clone().unwrap_or_else(|| "null".into())], false);
        }
        let is_short = self.bytes.len() <= LONGEST_NUMBERS && self.bytes.len().is_multiple_of(4);
        if views.iter().all(Option::is_none) && (self.bytes.len() <= 8 || !is_short) {
            return (vec![number(&self.bytes)], false);
        }
        let plain = |bytes: &[u8]| match is_short {
            true => Vec::from_iter(bytes.chunks(4).map(number)),
            false => Vec::from_iter((!bytes.is_empty()).then(|| hexadecimal(bytes))),
        };
        let (mut fields, mut start) = (Vec::new(), 0);
        for (place, view) in views.into_iter().enumerate().filter_map(|(place, view)| Some((place, view?))) {
            fields.extend(plain(&self.bytes[start..8 * place]).into_iter().chain([view]));
            start = 8 * place + 8;
        }
        fields.extend(plain(&self.bytes[start..]));
        (fields, true)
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
    fn any_value_is_written_so_that_it_packs_to_the_same_bytes() {
        let mut random = crate::stats::seeded(1);
        for length in (1..100).cycle().take(5000) {
            let bytes = Vec::from_iter((0..length).map(|_| if random.random() { random.random() } else { 0u8 }));
            let (fields, _) =
                Given { is_pointer: false, bytes: bytes.clone() }.fields(|word| (word == 0).then(|| "null".into()));
            let packed = Argument::Struct(fields.iter().map(|field| field.parse().unwrap()).collect()).to_bytes();
            assert_eq!(packed, Some(bytes), "{fields:?}");
        }
    }
}
