//! Ranks Python functions by the library's rules. The package's grader calls them, and checks what they return.

use crate::calls::block;
use crate::context::Context;
use crate::errors::OrRaise;
use crate::options::{CompareOptions, Options};
use crate::reports::report_of;
use hiptime::grading::{Ranking, Rivals, difference};
use hiptime::keywords::json_in_keywords;
use hiptime::sampling::{Request, Sampler, Samples, closure_sampler};
use hiptime::waiting::with_waiter;
use hiptime::{Clock, Error, Measurement, Result, Time};
use pyo3::call::PyCallArgs;
use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use std::time::Instant;

struct Functions<'py> {
    ctx: hiptime::Context,
    grader: Bound<'py, PyAny>,
    /// Of the old one and the new one. With none, the grader times them by the host's clock.
    samplers: Vec<Box<dyn Sampler + 'py>>,
    turn: usize,
}

impl<'py> Functions<'py> {
    fn ask<T: FromPyObjectOwned<'py>>(&self, method: &str, arguments: impl PyCallArgs<'py>) -> Result<T> {
        self.grader
            .call_method1(method, arguments)
            .and_then(|answer| answer.extract().map_err(Into::into))
            .map_err(Error::call)
    }
}

fn parsed(json: &str) -> Result<Measurement> {
    serde_json::from_str(json).map_err(Error::call)
}

impl Sampler for Functions<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.turn = candidate;
        if let Some(sampler) = self.samplers.get_mut(candidate.min(1)) {
            return sampler.sample(0, request);
        }
        let (times_us, checking_us, largest_batch): (_, f64, _) =
            self.ask("sample", (candidate, request.count, request.batch))?;
        let mut samples = Samples::new(times_us, request.batch);
        samples.device_us += checking_us;
        samples.largest_batch = largest_batch;
        samples.clock = Clock::Host;
        Ok(samples)
    }

    fn event_cost(&mut self) -> Result<Time> {
        match self.samplers.first_mut() {
            Some(sampler) => sampler.event_cost(),
            None => self.ask("clock_cost_us", ()).map(Time::from_micros),
        }
    }
}

impl Rivals for Functions<'_> {
    fn enter(&mut self, new: usize) -> Result<()> {
        self.turn = new;
        self.samplers.clear();
        for candidate in self.ask::<Vec<usize>>("enter", (new,))? {
            if difference(|| self.ask("time_fresh_and_again", (candidate,)))?.is_some() {
                self.ask::<Bound<PyAny>>("draw_for_each_call", ())?;
                break;
            }
        }
        for function in self.ask::<Vec<Bound<PyAny>>>("calls_for_events", ())? {
            let call = move || function.call0().map(drop).map_err(Error::call);
            self.samplers.push(Box::new(closure_sampler(&self.ctx, call)?));
        }
        Ok(())
    }

    fn finish(&mut self, new: usize, results: &mut [Measurement]) -> Result<()> {
        self.turn = new;
        for (candidate, result) in [0, new].into_iter().zip(results) {
            *result = parsed(&self.ask::<String>("finish", (candidate, serde_json::json!(result).to_string()))?)?;
        }
        Ok(())
    }

    fn blame(&mut self, _: usize, error: Error) -> Result<(usize, Measurement)> {
        let Err(raised) = Err::<(), _>(error).or_raise() else { unreachable!("it is an error") };
        let raised = raised.into_value(self.grader.py());
        Ok((self.turn, parsed(&self.ask::<String>("failure", (self.turn, raised))?)?))
    }
}

#[pyfunction]
pub fn secret_seed() -> u64 {
    hiptime::grading::secret_seed()
}

/// `grader_at` gives the grader of the sweep's point at a place.
#[pyfunction]
pub fn grade(
    ctx: &Context,
    grader_at: &Bound<PyAny>,
    candidates: usize,
    compare: &CompareOptions,
    options: &Options,
) -> PyResult<String> {
    let (settings, began) = (compare.with(options), Instant::now());
    let run = || {
        let mut ranking = Ranking::new(candidates, compare.sweep.points().count(), &settings)?;
        for (place, point) in compare.sweep.points().enumerate() {
            let grader = grader_at.call1((place,)).map_err(Error::call)?;
            ranking.add_point(&mut Functions { ctx: ctx.0.clone(), grader, samplers: Vec::new(), turn: 0 }, &point)?;
        }
        Ok(json_in_keywords(ranking.into_report(report_of(ctx.0.info(), Vec::new(), began))))
    };
    with_waiter(Some(block), run).or_raise()
}
