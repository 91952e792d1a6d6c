//! The file that `MIGRAPHX_PROBLEM_CACHE` names. Both formats are lists of pairs, each a key and its value.

use crate::error::{Error, Result, input, require};
use crate::files;
use crate::results::DeviceInfo;
use crate::text::{parse_json, read_text, suggest};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;
use std::str::FromStr;

/// A format of MIGraphX's problem cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MigraphxFormat {
    /// One list of problems, as MIGraphX 7.1 has.
    Plain,
    /// A list of problems for each device.
    ByDevice,
}

impl FromStr for MigraphxFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().replace('_', "-").as_str() {
            "plain" => Ok(Self::Plain),
            "by-device" => Ok(Self::ByDevice),
            _ => Err(input!("unknown format `{text}`; {}", suggest(text, ["plain", "by-device"]))),
        }
    }
}

/// The problem and the solution are MIGraphX's own values, and pass through as they are.
#[derive(Deserialize)]
pub(super) struct Entry {
    pub op: String,
    pub problem: Value,
    pub solution: Value,
}

type Pairs = Vec<(Value, Value)>;

pub(super) struct ProblemCache<'p> {
    path: &'p Path,
    format: MigraphxFormat,
}

fn value_at(pairs: &mut Pairs, key: Value) -> &mut Value {
    let index = pairs.iter().position(|(known, _)| *known == key).unwrap_or(pairs.len());
    if index == pairs.len() {
        pairs.push((key, Value::Null));
    }
    &mut pairs[index].1
}

/// What the file has now, and its format if that shows.
fn read(path: &Path) -> Result<(Pairs, Option<MigraphxFormat>)> {
    let text = if path.exists() { read_text(path)? } else { String::new() };
    if text.trim().is_empty() {
        return Ok((Pairs::new(), None));
    }
    let is_other =
        || input!("{} is not a problem cache of MIGraphX, and would be lost; name another file", path.display());
    let value: Value = parse_json(&text).map_err(|_| is_other())?;
    let pairs = Option::<Pairs>::deserialize(value).map_err(|_| is_other())?.unwrap_or_default();
    let format = match pairs.first() {
        None => None,
        Some((key, _)) if key.get("problem").is_some() => Some(MigraphxFormat::Plain),
        Some((key, _)) if key.get("gfx_name").is_some() => Some(MigraphxFormat::ByDevice),
        Some(_) => return Err(is_other()),
    };
    Ok((pairs, format))
}

impl<'p> ProblemCache<'p> {
    /// Refuses, before anything is tuned, a file that could not be added to.
    pub fn open(path: &'p Path, wanted: Option<MigraphxFormat>) -> Result<Self> {
        files::check_writable(path)?;
        let (_, own) = read(path)?;
        let format = wanted.or(own).unwrap_or(MigraphxFormat::ByDevice);
        require!(
            own.is_none_or(|own| own == format),
            "{} has the other format; leave the format out, or name another file",
            path.display()
        );
        Ok(ProblemCache { path, format })
    }

    pub fn add<'e>(&self, device: &DeviceInfo, winners: impl Iterator<Item = &'e Entry>) -> Result<()> {
        let add_to = |problems: &mut Pairs| {
            for Entry { op, problem, solution } in winners {
                *value_at(problems, json!({"name": op, "problem": problem})) = solution.clone();
            }
        };
        let (mut pairs, _) = read(self.path)?;
        if self.format == MigraphxFormat::Plain {
            add_to(&mut pairs);
        } else {
            let own = value_at(&mut pairs, device_key(device));
            let known =
                Option::<Pairs>::deserialize(&*own).map_err(|error| input!("{}: {error}", self.path.display()))?;
            let mut problems = known.unwrap_or_default();
            add_to(&mut problems);
            *own = json!(problems);
        }
        files::save(self.path, |file| writeln!(file, "{:#}", json!(pairs)))
    }
}

fn device_key(device: &DeviceInfo) -> Value {
    json!({
        "device_name": device.target,
        "gfx_name": device.arch,
        "cu_count": device.compute_units,
        "wavefront_size": device.wave_size,
    })
}
