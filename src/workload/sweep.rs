use crate::error::{Result, input, require};
use crate::results::{Param, Params};
use crate::tensor::Number;
use crate::text::is_identifier;
use indexmap::IndexMap;

pub(crate) const MOST_POINTS: usize = 10_000;

/// Values for some params. Its points are their product, in which the last param varies fastest.
///
/// ```
/// let sweep = hiptime::Sweep::default().parse_axis("rows=256,1000")?.parse_axis("n=1024..16384*4")?;
/// assert_eq!(sweep.points().count(), 6);
/// # Ok::<(), hiptime::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sweep(IndexMap<String, Vec<Param>>);

impl Sweep {
    /// Adds a param with its values.
    pub fn axis(mut self, name: impl Into<String>, values: impl IntoIterator<Item = impl Into<Param>>) -> Result<Self> {
        let name = name.into();
        let values = Vec::from_iter(values.into_iter().take(MOST_POINTS + 1).map(Into::into));
        require!(is_identifier(&name), "`{name}` cannot be a param's name; use letters, digits and _");
        require!(!self.0.contains_key(&name), "the sweep has `{name}` twice; give all of its values at once");
        require!(!values.is_empty(), "the sweep has no values for `{name}`");
        require!(self.len() * values.len() <= MOST_POINTS, "the sweep has more than the limit of 10,000 points");
        let mut seen = std::collections::HashSet::new();
        if let Some(value) = values.iter().find(|value| !seen.insert(value.canonical())) {
            return Err(input!("the sweep has {name}={value} twice; give each value once"));
        }
        self.0.insert(name, values);
        Ok(self)
    }

    /// Adds a param written as `NAME=A,B,C`, `NAME=A..B+STEP` or `NAME=A..B*FACTOR`. B is included.
    pub fn parse_axis(self, text: &str) -> Result<Self> {
        let unclear = || input!("`{text}` is not a sweep; write NAME=A,B,C or NAME=A..B+STEP or NAME=A..B*FACTOR");
        let (name, values) = text.split_once('=').ok_or_else(unclear)?;
        let Some((first, rest)) = values.split_once("..") else {
            let mut depth = 0;
            let is_separator = |letter| {
                depth += i32::from(letter == '(') - i32::from(letter == ')');
                depth <= 0 && [',', ';'].contains(&letter)
            };
            let items: Vec<_> = values.split(is_separator).map(str::trim).filter(|item| !item.is_empty()).collect();
            let is_group = |item: &&str| item.len() == 3 && item.starts_with('0') && item.parse::<u16>().is_ok();
            require!(
                !items.iter().skip(1).any(is_group),
                "`{text}` is ambiguous, as a comma separates values; write numbers without it, like 1000"
            );
            let is_number = |word: &str| word.parse::<f64>().is_ok();
            require!(
                !items.iter().any(|item| item.contains(' ') && item.split_whitespace().all(is_number)),
                "`{text}` has spaces between its numbers; separate them with commas"
            );
            // `1e6` is how people write a large size.
            let size =
                |item: &&str| if item.contains(['.', 'x', 'X']) { None } else { Number::parse_whole::<i64>(item) };
            return match items.iter().map(size).collect::<Option<Vec<_>>>() {
                Some(sizes) => self.axis(name.trim(), sizes),
                None => self.axis(name.trim(), items),
            };
        };
        let (last, step) = rest.split_at(rest.rfind(['+', '*']).ok_or_else(unclear)?);
        let not_whole =
            |part| input!("`{part}` in `{text}` is not a whole number, which a range needs; list the values");
        let whole = |part: &str| Number::parse_whole::<i64>(part.trim()).ok_or_else(|| not_whole(part.to_owned()));
        let first = whole(first)?;
        let last = whole(last)?;
        let amount = whole(&step[1..])?;
        let multiplies = step.starts_with('*');
        require!(first > 0 || !multiplies, "`{text}` starts at {first}, which a factor does not raise; start at 1");
        let next = |value: &i64| if multiplies { value.checked_mul(amount) } else { value.checked_add(amount) };
        require!(
            first <= last && next(&first).is_none_or(|second| second > first) && (amount > 0),
            "`{text}` does not rise from its first value to its last"
        );
        self.axis(name.trim(), std::iter::successors(Some(first), next).take_while(|value| *value <= last))
    }

    /// With no param it has one point, which is empty.
    pub fn points(&self) -> impl Iterator<Item = Params> {
        (0..self.len()).map(|place| {
            let mut later_points = self.len();
            let value = |(name, values): (&String, &Vec<Param>)| {
                later_points /= values.len();
                (name.clone(), values[place / later_points % values.len()].clone())
            };
            self.0.iter().map(value).collect()
        })
    }

    /// The params, in their order.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// With those params of `base` that it does not have itself, after its own.
    pub(crate) fn over(&self, base: &Sweep) -> Result<Self> {
        let mut others = base.0.iter().filter(|(name, _)| !self.0.contains_key(*name));
        others.try_fold(self.clone(), |sweep, (name, values)| sweep.axis(name, values.clone()))
    }

    pub(crate) fn only(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        Sweep(self.0.iter().filter(|(name, _)| is_kept(name)).map(|(name, to)| (name.clone(), to.clone())).collect())
    }

    /// Whether it has no param.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.values().map(Vec::len).product()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<String> {
        Ok(crate::text::join(Sweep::default().parse_axis(text)?.points().map(|point| point[0].clone()), " "))
    }

    #[test]
    fn lists_and_ranges_include_their_ends() {
        assert_eq!(values("n = 1; 1_000,f16,").unwrap(), "1 1000 f16");
        assert_eq!(values("n=1e3,2e6").unwrap(), "1000 2000000");
        assert_eq!(values("e=a+b,max(a,b)").unwrap(), "a+b max(a,b)");
        assert_eq!(values("n=2..8+3").unwrap(), "2 5 8");
        assert_eq!(values("n=1e3..1e5*10").unwrap(), "1000 10000 100000");
        assert_eq!(values("n=1..9223372036854775807*3037000500").unwrap(), "1 3037000500");
    }

    #[test]
    fn what_is_unclear_or_endless_is_refused() {
        for (text, cause) in [
            ("n", "not a sweep"),
            ("n=1..8", "not a sweep"),
            ("n=", "no values"),
            ("n=1,024", "ambiguous"),
            ("n=1 2 4", "commas"),
            ("n=1000,1e3", "twice"),
            ("n=0..8*2", "starts at 0"),
            ("n=10..100*1.5", "`1.5` in `n=10..100*1.5` is not a whole number"),
            ("n=1..8+0", "does not rise"),
            ("n=8..1+1", "does not rise"),
            ("n=0..1e18+1", "10,000 points"),
        ] {
            assert!(values(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }

    #[test]
    fn the_last_param_varies_fastest() {
        let sweep = Sweep::default().axis("a", [1, 2]).unwrap().axis("b", [3, 4]).unwrap();
        let points = sweep.points().map(|point| format!("{}{}", point["a"], point["b"]));
        assert_eq!(Vec::from_iter(points), ["13", "14", "23", "24"]);
    }
}
