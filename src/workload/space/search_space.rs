use super::grid::{ParamGrid, check_axis, check_param_name};
use super::points::Points;
use super::rules::RuleText;
use crate::error::{Result, input, require};
use crate::expression::from_python;
use crate::key::{Family, Key, KeyBuilder};
use crate::results::{Measurement, Param, Params, Report, Tuning, Winner};
use crate::text::suggest;

/// The values that each tuned param may take, the rules among them, and the params of the problem.
///
/// ```
/// let space = hiptime::SearchSpace::default()
///     .param("n", 1000)?
///     .axis("BLOCK", [64, 128, 256])?
///     .axis("FUSED", [false, true])?
///     .restrict("BLOCK ** 2 <= 32 * n or not FUSED")?;
/// assert_eq!(space.candidates()?, 5);
/// # Ok::<(), hiptime::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct SearchSpace {
    pub(crate) grid: ParamGrid,
    pub(crate) rules: Vec<RuleText>,
    /// Changes with the code. `None` if an edit could go unnoticed.
    pub(crate) code: Option<Key<Family>>,
    /// What a winner also depends on, and stores of format 1 do not know of. `None` if there is nothing.
    pub(crate) details: Option<Key<Family>>,
    /// For those who list a store.
    pub(crate) name: String,
}

impl SearchSpace {
    /// Adds a tuned param with its values.
    pub fn axis(self, name: impl Into<String>, values: impl IntoIterator<Item = impl Into<Param>>) -> Result<Self> {
        let name = name.into();
        let values = Vec::from_iter(values.into_iter().map(Into::into));
        check_axis(&name, &values)?;
        let mut space = self.param(&name, values[0].clone())?;
        space.grid.axes.insert(name, values);
        Ok(space)
    }

    /// Adds a param of the problem, such as a size. Rules may use it, and a [`Store`](crate::Store) has a winner for each
    /// of its values.
    pub fn param(mut self, name: impl Into<String>, value: impl Into<Param>) -> Result<Self> {
        let name = name.into();
        check_param_name(&name)?;
        require!(!self.grid.params.contains_key(&name), "the space has `{name}` twice");
        self.grid.params.insert(name, value.into());
        Ok(self)
    }

    /// Adds a rule over the params so far. It is written as in Python, and is never run as code.
    pub fn restrict(mut self, rule: &str) -> Result<Self> {
        let place = format!("the rule `{rule}`");
        let text = from_python(rule).map_err(|error| error.within(&place))?;
        let rule = RuleText { place, text };
        rule.formula(&self.grid)?;
        self.rules.push(rule);
        Ok(self)
    }

    /// Adds something that the candidates' code is made of, such as its source. A [`Store`](crate::Store) needs it, to
    /// keep the winners of an older version from being served.
    pub fn source(self, contents: impl AsRef<[u8]>) -> Self {
        let code = KeyBuilder::new().add((self.code, serde_bytes::Bytes::new(contents.as_ref()))).finish();
        SearchSpace { code: Some(code), ..self }
    }

    /// For the Python binding: adds something that a source draws in.
    #[doc(hidden)]
    pub fn detail(self, contents: &[u8]) -> Self {
        let details = KeyBuilder::new().add((self.details, serde_bytes::Bytes::new(contents))).finish();
        SearchSpace { details: Some(details), ..self }
    }

    /// For the Python binding: adds the headers that some code includes.
    #[doc(hidden)]
    pub fn headers_of(self, code: &crate::Code) -> Result<Self> {
        let mut key = KeyBuilder::new();
        code.add_files_to(key.add(self.details))?;
        Ok(SearchSpace { details: Some(key.finish()), ..self })
    }

    /// For the Python binding: what a report on this space has as its `family`.
    #[doc(hidden)]
    pub fn family_text(&self) -> Result<String> {
        self.family().map(|family| family.to_string())
    }

    pub(crate) fn details(&self) -> String {
        self.details.map(|key| key.to_string()).unwrap_or_default()
    }

    /// A value for each axis: its only one, or else that in `params`.
    pub(crate) fn axes_in(&self, params: &Params) -> Params {
        let value = |(name, values): (&String, &Vec<Param>)| match &values[..] {
            [only] => Some((name.clone(), only.clone())),
            _ => Some((name.clone(), params.get(name)?.clone())),
        };
        self.grid.axes.iter().filter_map(value).collect()
    }

    /// How many points pass the rules. It fails past 10 million.
    pub fn candidates(&self) -> Result<usize> {
        self.points()?.count()
    }

    pub(crate) fn points(&self) -> Result<Points> {
        require!(!self.grid.axes.is_empty(), "the space has nothing to tune; give it a list of values for each param");
        Points::new(self.grid.clone(), &self.rules)
    }

    /// The same space for another problem.
    pub(crate) fn with_problem(&self, problem: &Params) -> Result<Self> {
        let mut space = self.clone();
        for (name, value) in problem {
            require!(!self.grid.is_tuned(name), "`{name}` is tuned, and is not a param of the problem; leave it out");
            let unknown = || input!("the space has no param `{name}`; {}", suggest(name, self.grid.problem().keys()));
            self.grid.params.get(name).ok_or_else(unknown)?;
            space.grid.set(name, value.clone());
        }
        Ok(space)
    }

    /// Whether the rules let these tuned params stand, for this problem. One that fails on them does not.
    #[cfg(feature = "store")]
    pub(crate) fn allows(&self, tuned: &Params) -> Result<bool> {
        let mut params = self.grid.params.clone();
        params.extend(self.grid.problem().into_iter().chain(tuned.clone()));
        let holds = |all, rule: &RuleText| Ok(all && rule.formula(&self.grid)?.holds(&params).unwrap_or(false));
        self.rules.iter().try_fold(true, holds)
    }

    /// The winner of a run on this space.
    pub(crate) fn winner(&self, best: &Measurement, report: &Report) -> Winner {
        let Tuning { objective, checked_against, .. } = report.tuning.clone().unwrap_or_default();
        let agreeing = report.results.iter().filter(|result| result.error.is_none() && result.same_as.is_none());
        let is_alone = checked_against == "majority" && agreeing.count() == 1;
        Winner {
            conditions: best.unusual_conditions().collect(),
            checked_against: if is_alone { "nothing".into() } else { checked_against },
            objective,
            work: if objective.is_time() { None } else { objective.work((best.flops, best.bytes)) },
            params: self.axes_in(&best.params),
            details: self.details(),
            time_us: best.time_us.unwrap_or_default(),
            exact: true,
            point: self.grid.problem(),
            program: self.name.clone(),
            family: self.family().map(|family| family.to_string()).unwrap_or_default(),
            device: report.device.only_the_model(),
            date: report.date.clone().unwrap_or_default(),
        }
    }

    /// The hash of the code and the space, whatever the problem.
    pub(crate) fn family(&self) -> Result<Key<Family>> {
        let code = self.code.ok_or_else(|| {
            input!(
                "a store could not tell when this code is edited; give the space its `source`, or in a program file have each #include name a file or a define"
            )
        })?;
        let mut axes = Vec::from_iter(self.grid.axes.iter().filter(|(name, _)| self.grid.is_tuned(name)));
        axes.sort_by_key(|(name, _)| *name);
        let rules = Vec::from_iter(self.rules.iter().map(|rule| &rule.text));
        Ok(KeyBuilder::new().add((code, axes, rules)).finish())
    }
}
