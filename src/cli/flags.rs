//! The flags that several commands share, and the forms of their values.

use super::terminal::tell;
use crate::{Clock, Device, Method, Options, Tolerances};
use clap::Args;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
#[command(next_help_heading = "Measuring")]
pub(super) struct Methods {
    /// Alone: one warm-up run, then N runs between two events. With --method: that method's runs
    #[arg(short = 'n', value_name = "N", value_parser = whole::<u64>, allow_negative_numbers = true)]
    runs: Option<u64>,
    /// auto, loop, graph, events, event-list, host-sync, host-nosync, or all of them warm and cold [default: auto]
    #[arg(long, value_name = "M")]
    method: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Measuring")]
pub(super) struct Sampling {
    /// hip:0, cuda:0 or cpu; also HIPTIME_DEVICE [default: the first GPU, else cpu]
    #[arg(long)]
    pub device: Option<Device>,
    /// Stop when the 95% interval is within this many percent [default: 1]
    #[arg(long, value_name = "PCT", value_parser = percent, allow_negative_numbers = true)]
    pub precision: Option<f64>,
    /// Or after timing one figure for this long; with a sweep's passes, up to twice it [default: 2]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    max_time: Option<Duration>,
    /// Have inputs come from memory, and not from a cache
    #[arg(long)]
    cold: bool,
    /// events, or dispatch: each kernel's own begin and end, as the runtime recorded them
    #[arg(long, default_value_t)]
    clock: Clock,
    /// Keep the device under this load for so long before measuring, and while measuring [default: time a burst]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    sustain: Option<Duration>,
    /// Buffer i is filled from the seed S+i
    #[arg(long, value_name = "S", value_parser = whole::<u64>, default_value_t = 0)]
    seed: u64,
    /// For one launch that does not end [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    timeout: Option<Duration>,
    /// For compiling and preparing one program [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    compile_timeout: Option<Duration>,
    /// Say what bounds the workload and how near it is, by this device's measured peaks
    #[arg(long)]
    pub explain: bool,
    /// Count the cache lines and bank conflicts of each load and store in the source, by running some blocks on the CPU
    #[arg(long)]
    pub accesses: bool,
    /// The GPU to count accesses for, or to compile for where there is none, such as gfx942 [default: the device's]
    #[arg(long)]
    pub arch: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Checking")]
pub(super) struct Expected {
    /// What a buffer must hold after a run, such as out=y.npy
    #[arg(long, value_name = "NAME=BUFFER", value_parser = expectation)]
    pub expect: Vec<(String, String)>,
    /// A program file whose outputs are the right ones, or code to run in place of the kernel
    #[arg(long, value_name = "FILE", conflicts_with = "expect")]
    pub reference: Option<PathBuf>,
    #[command(flatten)]
    pub limits: ToleranceFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Checking")]
pub(super) struct ToleranceFlags {
    /// The relative tolerance, of all outputs or of one [default: by type, 1e-4 for f32]
    #[arg(long, value_name = "[NAME=]X", value_parser = tolerance, allow_negative_numbers = true)]
    rtol: Vec<(Option<String>, f64)>,
    /// The absolute tolerance [default: that share of the typical size of the values nearby]
    #[arg(long, value_name = "[NAME=]X", value_parser = tolerance, allow_negative_numbers = true)]
    atol: Vec<(Option<String>, f64)>,
}

impl ToleranceFlags {
    pub fn tolerances(&self) -> Tolerances {
        Tolerances::from_lists(&self.rtol, &self.atol)
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub(super) struct Formats {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Print the report as CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// Save each buffer, as the last launch left it, as DIR/NAME.npy
    #[arg(long, value_name = "DIR")]
    pub dump: Option<PathBuf>,
    /// Draw the report
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    /// Also write Google Benchmark's JSON
    #[arg(long, value_name = "FILE")]
    pub export_gbench: Option<PathBuf>,
    /// Also write Bencher's metric format
    #[arg(long, value_name = "FILE")]
    pub export_bencher: Option<PathBuf>,
    /// Also write a table for a pull request
    #[arg(long, value_name = "FILE")]
    pub export_markdown: Option<PathBuf>,
}

impl Methods {
    /// The options of each measurement to make.
    pub fn variants(&self, base: Options) -> crate::Result<Vec<Options>> {
        let base = Options { runs: self.runs, ..base };
        base.check()?;
        let Some(name) = &self.method else { return Ok(vec![base]) };
        if !name.eq_ignore_ascii_case("all") {
            let method = name.parse()?;
            crate::error::require!(
                method != Method::Auto || self.runs.is_none(),
                "auto decides its own runs; leave out -n, or take another method"
            );
            return Ok(vec![Options { method, ..base }]);
        }
        let variant = |cold, method| {
            let runs = if method == Method::Auto { None } else { self.runs };
            Options { method, cold, runs, ..base.clone() }
        };
        Ok([false, true]
            .into_iter()
            .flat_map(|cold| Method::ALL.iter().map(move |&method| (cold, method)))
            .filter(|&(_, method)| base.has_clock_for(method))
            .map(|(cold, method)| variant(cold, method))
            .collect())
    }
}

impl Sampling {
    pub fn over(&self, base: Options) -> Options {
        Options {
            precision: self.precision.unwrap_or(base.precision),
            max_time: self.max_time.unwrap_or(base.max_time),
            timeout: self.timeout.unwrap_or(base.timeout),
            compile_timeout: self.compile_timeout.unwrap_or(base.compile_timeout),
            cold: self.cold,
            clock: self.clock,
            sustain: self.sustain,
            seed: self.seed,
            explain: self.explain,
            accesses: self.accesses,
            arch: self.arch.clone(),
            ..base
        }
    }
}

pub(super) fn whole<T: TryFrom<i128>>(text: &str) -> Result<T, String> {
    let number = if text.ends_with(".000") { None } else { crate::Number::parse_whole(text) };
    number.ok_or_else(|| "write a whole number that is not negative or too large, like 1000".into())
}

/// `1e9`, `512 MiB` or `2GB`.
pub(super) fn byte_count(text: &str) -> Result<u64, String> {
    let is_grouped = text.contains(',');
    whole(text).or_else(|_| {
        let size = if is_grouped { None } else { parse_size::parse_size(text.trim()).ok() };
        size.ok_or_else(|| "write a number of bytes, like 1000000, 512MiB or 40GB".into())
    })
}

pub(super) fn seconds(text: &str) -> Result<Duration, String> {
    let duration =
        text.trim_end_matches('s').parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| "write a number of seconds above 0, like 0.5".into())
}

pub(super) fn percent(text: &str) -> Result<f64, String> {
    let value = text.trim_end_matches('%').parse::<f64>().ok();
    value.filter(|value| value.is_finite() && *value >= 0.0).ok_or_else(|| "write a percentage, like 2.5".into())
}

pub(super) fn sizes(text: &str) -> Result<Vec<u64>, String> {
    if text.split(',').skip(1).any(|part| part.len() == 3 && part.starts_with('0')) {
        let one = text.replace(',', "");
        let several = text.replace(",00", ",").replace(",0", ",");
        return Err(format!("this is ambiguous, as a comma separates dimensions; write {one} or {several}"));
    }
    let is_grouped = text.contains(',') && text.split(',').skip(1).all(|part| part.len() == 3);
    if let Some(one) = text.replace(',', "").parse::<u64>().ok().filter(|one| is_grouped && one % 1024 == 0) {
        tell(format_args!("warning: {text} is read as {}; for one dimension, write {one}", text.replace(',', "x")));
    }
    crate::Shape::parse_sizes(&text.replace(',', "x"))
        .map_err(|_| "write one to three whole numbers, like 256 or 16,16".into())
}

pub(super) fn definition(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().into(), value.into()))
        .ok_or_else(|| "write NAME=VALUE".into())
}

fn expectation(text: &str) -> Result<(String, String), String> {
    definition(text)
        .ok()
        .filter(|(name, _)| !name.contains(':'))
        .ok_or_else(|| "write NAME=BUFFER, like out=y.npy".into())
}

fn tolerance(text: &str) -> Result<(Option<String>, f64), String> {
    let (name, value) = text.split_once('=').map_or((None, text), |(name, value)| (Some(name.trim().into()), value));
    let value = value.trim();
    let number = value
        .strip_suffix('%')
        .map_or_else(|| value.parse(), |percent| percent.parse().map(|percent: f64| percent / 100.0));
    let number = number.ok().filter(|number| number.is_finite() && *number >= 0.0);
    Ok((name, number.ok_or("write a number that is not negative, like 1e-3, or a buffer's, like y=1e-3")?))
}
