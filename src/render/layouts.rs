//! What `fuzz` found, as text.

use super::columns::{param, times};
use super::table::{column, table};
use crate::text::{count, join};
use crate::{Comparison, Measurement, Report};

const SHOWN: usize = 10;

pub(super) fn layouts(report: &Report) -> Vec<String> {
    let mut by_op: indexmap::IndexMap<_, Vec<(&[Measurement], &Comparison)>> = Default::default();
    for case in report.results.chunks(2).zip(&report.comparisons) {
        by_op.entry(param(&case.0[0], "op")).or_default().push(case);
    }
    let mut parts = Vec::new();
    for (op, cases) in &mut by_op {
        // Each list goes by the end of the interval that speaks against it, so that no noisy case leads one.
        let distances = |case: &Comparison| {
            let [low, high] = case.ci95.unwrap_or([0.0, f64::INFINITY]).map(|end| end.max(0.0).ln());
            (low.max(-high).max(0.0), high.max(-low))
        };
        cases.sort_by(|(_, a), (_, b)| distances(a).1.total_cmp(&distances(b).1));
        let closest = SHOWN.min(cases.len().div_ceil(2));
        let mut furthest = cases[closest..].to_vec();
        furthest.sort_by(|(_, a), (_, b)| distances(b).0.total_cmp(&distances(a).0));
        furthest.truncate(SHOWN);
        for (title, shown) in [("closest", &cases[..closest]), ("furthest apart", &furthest)]
            .into_iter()
            .filter(|(_, shown)| !shown.is_empty())
        {
            parts.push(format!(
                "{op}: the {} of {} where the types are {title}\n{}",
                shown.len(),
                count(cases.len(), "case"),
                cases_table(shown)
            ));
        }
    }
    parts
}

fn cases_table(cases: &[(&[Measurement], &Comparison)]) -> String {
    let [first, second] = [0, 1].map(|side| param(&cases[0].0[side], "dtype"));
    let interval =
        |found: &Comparison| found.ci95.map(|[low, high]| format!("{low:.2} to {high:.2}")).unwrap_or_default();
    let mut columns = vec![column("#", (1..=cases.len()).map(|place| place.to_string()))];
    columns.extend(
        ["shape", "order", "steps"].map(|name| column(name, cases.iter().map(|(pair, _)| param(&pair[0], name)))),
    );
    columns.extend([
        times(&first, cases.iter().map(|(pair, _)| pair[0].time_us)),
        times(&second, cases.iter().map(|(pair, _)| pair[1].time_us)).optional(),
        column(format!("{second}/{first}"), cases.iter().map(|(_, found)| format!("{:.3}", found.ratio))),
        column("95%", cases.iter().map(|(_, found)| interval(found))),
    ]);
    let commands =
        cases.iter().enumerate().map(|(place, (pair, _))| format!("{:>2}: {}", place + 1, param(&pair[0], "command")));
    format!("{}\n{}", table(columns), join(commands, "\n"))
}
