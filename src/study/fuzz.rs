//! Times ops on random layouts, each in two types.

use super::compare::compare_unchecked;
use super::layouts::{Limits, RandomLayout, SHORTEST_EXTENT};
use super::measure::new_report;
use crate::error::{Error, Result, require};
use crate::isolate::{Runner, Site};
use crate::results::{Comparison, Measurement, Param, Params, Report, ReportKind, Warning, WarningKind};
use crate::stats::{Random, seeded};
use crate::tensor::{DType, Shape};
use crate::text::{join, shell_word};
use crate::timing::Options;
use crate::workload::{BufferSpec, Op, Program};
use std::time::{Duration, Instant};

/// Which cases [`fuzz`] draws.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FuzzOptions {
    /// The ops. By default `median` over axis 0, `square` and `add`.
    pub ops: Vec<Op>,
    /// The cases of each op. 100 by default.
    pub cases: u64,
    /// The most elements in a case. 2^25 by default.
    pub max_elements: u64,
    /// A ratio is the second type's time over the first's. f32 and i32 by default.
    pub dtypes: [DType; 2],
    /// How each case is measured, by default for at most 0.2 seconds. Its seed also decides the cases.
    pub options: Options,
}

impl Default for FuzzOptions {
    fn default() -> Self {
        let op = |name: &str| name.parse::<Op>().expect("a built-in op");
        FuzzOptions {
            ops: vec![op("median").axis(0), op("square"), op("add")],
            cases: 100,
            max_elements: 1 << 25,
            dtypes: [DType::F32, DType::I32],
            options: Options { max_time: Duration::from_millis(200), ..Default::default() },
        }
    }
}

impl FuzzOptions {
    fn limits(&self, op: &Op) -> Result<Limits> {
        require!(
            op.has_axis() || op.is_pointwise(),
            "{op} cannot be fuzzed; take a pointwise op, softmax, sum or median"
        );
        let least_rank = op.given_axis().map_or(1, |axis| axis.unsigned_abs() + u64::from(axis >= 0));
        require!(least_rank <= 3, "the cases have at most 3 dimensions; take an axis from -3 to 2");
        let fewest = SHORTEST_EXTENT.pow(least_rank as u32);
        require!(self.max_elements >= fewest, "the most elements is {}; allow at least {fewest}", self.max_elements);
        for dtype in self.dtypes {
            op.output(&vec![&Shape::new(dtype, &[1, 1, 1])?; op.input_count()])
                .map_err(|error| error.within(format_args!("with the dtypes {},{}", self.dtypes[0], self.dtypes[1])))?;
        }
        Ok(Limits {
            most_elements: self.max_elements,
            least_rank,
            element_bytes: self.dtypes[0].size().max(self.dtypes[1].size()) as u64,
        })
    }

    /// One case, in each of the two types.
    fn draw_case(&self, op: &Op, limits: &Limits, random: &mut Random) -> Result<[Program; 2]> {
        let mut layouts = vec![RandomLayout::draw(random, limits)];
        for _ in 1..op.input_count() {
            layouts.push(layouts[0].partner(random));
        }
        Ok([self.program(op, &layouts, self.dtypes[0])?, self.program(op, &layouts, self.dtypes[1])?])
    }

    /// One case in one type. Its params describe the layout, and hold the command that repeats it.
    fn program(&self, op: &Op, layouts: &[RandomLayout], dtype: DType) -> Result<Program> {
        let range = if dtype.is_float() {
            "0..1"
        } else if dtype == DType::Bool {
            "0..2"
        } else {
            "1..127"
        };
        let arguments = layouts
            .iter()
            .map(|layout| Ok(format!("{}:uniform={range}", layout.shape(dtype)?)))
            .collect::<Result<Vec<_>>>()?;
        let command = self.command(op, &arguments);
        let each = |describe: fn(&RandomLayout) -> String| Param::Text(join(layouts.iter().map(describe), " "));
        let params: Params = [
            ("op", Param::Text(op.label())),
            ("dtype", Param::Text(dtype.to_string())),
            ("elements", Param::Whole(layouts[0].dims.iter().product::<u64>() as i64)),
            ("shape", each(|layout| join(&layout.dims, "x"))),
            ("order", each(|layout| join(&layout.order, ","))),
            ("steps", Param::Text(join(&layouts[0].steps, ","))),
            ("command", Param::Text(command)),
        ]
        .into_iter()
        .map(|(name, value)| (name.into(), value))
        .collect();
        let specs = arguments.iter().map(|text| text.parse()).collect::<Result<Vec<BufferSpec>>>()?;
        Ok(Program::op(op, specs)?.with_params(params))
    }

    /// The command line that measures one case again.
    fn command(&self, op: &Op, arguments: &[String]) -> String {
        let mut command = format!("hiptime op {} {}", shell_word(&op.to_string()), arguments.join(" "));
        if let Some(axis) = op.given_axis() {
            command += &format!(" --axis {axis}");
        }
        if self.options.seed != 0 {
            command += &format!(" --seed {}", self.options.seed);
        }
        if self.options.cold {
            command += " --cold";
        }
        if !self.options.clock.is_default() {
            command += &format!(" --clock {}", self.options.clock);
        }
        if let Some(sustain) = self.options.sustain {
            command += &format!(" --sustain {}", sustain.as_secs_f64());
        }
        command
    }
}

/// Times seeded random cases, each in two types on the same layout.
///
/// Case i has `comparisons[i]` and the results 2i and 2i + 1; failed cases follow. A run that is stopped through its
/// [`Control`](crate::Control) returns what it has.
pub fn fuzz(site: impl Into<Site>, settings: &FuzzOptions) -> Result<Report> {
    require!(settings.cases > 0 && !settings.ops.is_empty(), "there are no cases to fuzz; ask for at least one");
    settings.options.check_has_no_accesses("an op")?;
    let limits = settings.ops.iter().map(|op| settings.limits(op)).collect::<Result<Vec<_>>>()?;
    let began = Instant::now();
    let options = Options { control: settings.options.control.silent(), ..settings.options.clone() };
    let mut runner = Runner::open(&site.into(), true, &options)?;
    let mut found = Cases::default();
    // Each op has a generator of its own, so its cases do not depend on the other ops or on how many there are.
    let mut generators = vec![seeded(options.seed); settings.ops.len()];
    let mut warnings = Vec::new();
    'cases: for case in 0..settings.cases {
        for (index, op) in settings.ops.iter().enumerate() {
            let [old, new] = settings.draw_case(op, &limits[index], &mut generators[index])?;
            settings.options.control.report("fuzzing", case as f64 / settings.cases as f64, || old.name.clone());
            match compare_unchecked(&mut runner, [&old, &new], &options) {
                Ok(pair) => found.add(format!("{} {}", op.label(), old.params["shape"]), pair),
                Err(error @ Error::OutOfMemory(_)) => found.failures.push(Measurement::failed(&old.name, &error)),
                Err(Error::Interrupted) => {
                    let message = format!("the run was stopped after {} cases", found.comparisons.len());
                    warnings.push(Warning::new(WarningKind::Interrupted, message));
                    break 'cases;
                }
                Err(error) => return Err(error),
            }
        }
    }
    let report = new_report(&runner.device.info, [found.pairs, found.failures].concat(), &options, began);
    Ok(Report { kind: ReportKind::Fuzz, comparisons: found.comparisons, warnings, ..report })
}

#[derive(Default)]
struct Cases {
    pairs: Vec<Measurement>,
    comparisons: Vec<Comparison>,
    failures: Vec<Measurement>,
}

impl Cases {
    fn add(&mut self, name: String, mut pair: Report) {
        let Some(comparison) = pair.comparisons.pop() else {
            self.failures.extend(pair.results);
            return;
        };
        self.comparisons.push(Comparison { name, rank: None, ..comparison.of_pair(self.comparisons.len()) });
        self.pairs.extend(pair.results);
    }
}
