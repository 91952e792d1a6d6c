//! A T1 file's expressions as a program file's.

use super::field::Field;
use crate::error::Result;
use crate::results::Param;
use crate::workload::formula::from_python;
use crate::workload::space::Axes;

/// The params that hold `ProblemSize`.
pub(crate) const PROBLEM_SIZES: [&str; 3] = ["problem_size_x", "problem_size_y", "problem_size_z"];

/// What `ProblemSize=64,64` or `ProblemSize[1]=64` sets. `None` for any other name.
pub(crate) fn problem_sizes(name: &str, value: &Param) -> Option<Vec<(&'static str, Param)>> {
    let (name, text) = (name.to_lowercase().replace('_', ""), value.to_string());
    let first = match name.strip_prefix("problemsize")? {
        "" => 0,
        index => index.strip_prefix('[')?.strip_suffix(']')?.parse().ok()?,
    };
    let sizes = Vec::from_iter(text.trim_matches(['[', ']', '(', ')', ' ']).split([',', 'x']).map(Param::from));
    Some(PROBLEM_SIZES.get(first..first + sizes.len())?.iter().copied().zip(sizes).collect())
}

pub(super) struct Translator<'a> {
    pub axes: &'a Axes,
    /// An expression for each dimension of `ProblemSize`.
    pub problem: Vec<String>,
}

impl Translator<'_> {
    /// In brackets. As in Kernel Tuner, `max(p)`, `min(p)` and `p[0]` ask about a tuned param's list.
    pub fn expression(&self, field: &Field) -> Result<String> {
        let mut text = from_python(&field.text()?);
        for sign in ["(", ")", "[", "]"] {
            text = crate::text::join(text.split(sign).map(str::trim), sign);
        }
        for (place, size) in self.problem.iter().enumerate() {
            text = replace_word(&text, &format!("ProblemSize[{place}]"), size);
        }
        if let [size] = &self.problem[..] {
            text = replace_word(&text, "ProblemSize", size);
        }
        for (name, values) in self.axes {
            let order = |a: &&Param, b: &&Param| a.as_real().unwrap_or(0.0).total_cmp(&b.as_real().unwrap_or(0.0));
            // The param stays in, since -D may give it a value that is not on the list.
            for (function, extreme) in [("max", values.iter().max_by(order)), ("min", values.iter().min_by(order))] {
                let listed = extreme.filter(|_| values.len() > 1).map(|value| format!(", {value}")).unwrap_or_default();
                text = replace_word(&text, &format!("{function}({name})"), &format!("{function}({name}{listed})"));
            }
            let first = if values.len() > 1 { values[0].to_string() } else { name.clone() };
            text = replace_word(&text, &format!("{name}[0]"), &first);
        }
        Ok(format!("({text})"))
    }

    /// An expression of the index `i`, in which each param is filled in before that is known.
    pub fn of_index(&self, field: &Field) -> Result<String> {
        let params = self.axes.keys().map(String::as_str).chain(PROBLEM_SIZES).filter(|name| *name != "i");
        Ok(params.fold(self.expression(field)?, |text, name| replace_word(&text, name, &format!("({{{name}}})"))))
    }
}

fn replace_word(text: &str, word: &str, replacement: &str) -> String {
    let (is_word, mut parts) = (|c: char| c.is_ascii_alphanumeric() || c == '_', text.split(word));
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |before, after| {
        let is_part = before.ends_with(is_word) || (word.ends_with(is_word) && after.starts_with(is_word));
        before + if is_part { word } else { replacement } + after
    })
}
