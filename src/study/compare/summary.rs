//! What many comparisons come to: their geometric mean, and where the winner changes.

use crate::results::{Comparison, GeometricMean, Params, Report, Verdict, WinnerChange, settings_text};
use indexmap::IndexMap;

/// A comparison, with what its two sides are called at every point.
pub(super) struct Labelled {
    pub workload: Option<String>,
    pub point: Params,
    pub old: String,
    pub new: String,
    pub comparison: Comparison,
}

pub(super) fn summarised(report: Report, mut all: Vec<Labelled>) -> Report {
    all.retain(|one| one.comparison.verdict != Verdict::Incomparable);
    Report { geometric_means: geometric_means(&all), winner_changes: winner_changes(&all), ..report }
}

/// Numbers comparisons that have one old side, from the quickest.
pub(super) fn rank(mut comparisons: Vec<&mut Comparison>) {
    comparisons.sort_by(|a, b| a.ratio.total_cmp(&b.ratio));
    comparisons.into_iter().zip(1..).for_each(|(comparison, rank)| comparison.rank = Some(rank));
}

fn geometric_means(all: &[Labelled]) -> Vec<GeometricMean> {
    let mut logs = IndexMap::<_, Vec<_>>::new();
    all.iter().for_each(|one| logs.entry(&one.new).or_default().push(one.comparison.ratio.ln()));
    let mean = |(name, logs): (&String, Vec<f64>)| GeometricMean {
        name: name.clone(),
        ratio: (logs.iter().sum::<f64>() / logs.len() as f64).exp(),
        count: logs.len(),
    };
    logs.into_iter().filter(|(_, logs)| logs.len() > 1).map(mean).collect()
}

/// The side that is clearly quicker than every other at one point.
fn winner<'a>(at_point: &[&'a Labelled]) -> Option<&'a String> {
    let best = *at_point.iter().min_by(|a, b| a.comparison.ratio.total_cmp(&b.comparison.ratio))?;
    if at_point.iter().all(|one| one.comparison.verdict == Verdict::Slower) {
        return Some(&best.old);
    }
    if best.comparison.verdict != Verdict::Faster {
        return None;
    }
    let [_, high] = best.comparison.ci95?;
    let is_behind = |one: &&Labelled| one.new == best.new || one.comparison.ci95.is_some_and(|[low, _]| low > high);
    at_point.iter().all(is_behind).then_some(&best.new)
}

/// Along the first param, for each value of the others.
fn winner_changes(all: &[Labelled]) -> Vec<WinnerChange> {
    let mut lines = IndexMap::<_, IndexMap<_, Vec<_>>>::new();
    for one in all.iter().filter(|one| !one.point.is_empty()) {
        let line = lines.entry((&one.workload, settings_text(one.point.iter().skip(1)))).or_default();
        line.entry(&one.point[0]).or_default().push(one);
    }
    let mut changes = Vec::new();
    for ((workload, _), points) in lines {
        let decided =
            Vec::from_iter(points.values().filter_map(|at_point| Some((winner(at_point)?, &at_point[0].point))));
        for (&(from, before), &(to, after)) in decided.iter().zip(decided.iter().skip(1)).filter(|(a, b)| a.0 != b.0) {
            let from = from.clone();
            let to = to.clone();
            let before = before.clone();
            let after = after.clone();
            changes.push(WinnerChange { workload: workload.clone(), from, to, before, after });
        }
    }
    changes
}

#[test]
fn a_point_that_is_too_close_to_call_changes_no_winner() {
    let at = |(n, new, ratio): (i64, &str, f64)| Labelled {
        workload: None,
        point: [("n".into(), n.into())].into(),
        old: "old".into(),
        new: new.into(),
        comparison: Comparison::new(String::new(), ratio, Some([ratio * 0.98, ratio * 1.02]), 0.01),
    };
    let a = [(1, "a", 2.0), (2, "a", 0.99), (3, "a", 0.5), (4, "a", 0.5), (5, "a", 0.5)];
    let b = [(1, "b", 4.0), (2, "b", 4.0), (3, "b", 4.0), (4, "b", 0.495), (5, "b", 0.25)];
    let all = Vec::from_iter(a.into_iter().chain(b).map(at));
    let said =
        |change: &WinnerChange| format!("{} {} {} {}", change.from, change.before[0], change.to, change.after[0]);
    assert_eq!(Vec::from_iter(winner_changes(&all).iter().map(said)), ["old 1 a 3", "a 3 b 5"]);
    assert!((geometric_means(&all)[0].ratio - 0.2475f64.powf(0.2)).abs() < 1e-12);
}
