//! Tables fit a terminal, and charts name what they show, from one result to hundreds.

use crate::common::Folder;
use serde_json::json;

/// A recording in which the first param matters most, and the last has one value.
fn replayed(names: &[&str], count: usize) -> (String, String) {
    let entry = |place: usize| {
        let values = Vec::from_iter(
            (0..names.len()).map(|axis| if axis + 1 == names.len() { 7 } else { 16 << (place >> axis & 1) }),
        );
        let time = 0.5 + (place % 2) as f64 + place as f64 / 100.0;
        let mut entry = json!({"time": time, "times": [time, time * 1.001, time * 0.999]});
        names.iter().zip(&values).for_each(|(name, value)| entry[name] = json!(value));
        (format!("{values:?}"), entry)
    };
    let cache = json!({"tune_params_keys": names, "cache": serde_json::Map::from_iter((0..count).map(entry))});
    let folder = Folder::with(&[("cache.json", &cache.to_string())]);
    let printed = folder.run("tune --replay cache.json --plot c.svg").assert().success().get_output().stdout.clone();
    (String::from_utf8(printed).unwrap(), std::fs::read_to_string(folder.path("c.svg")).unwrap())
}

fn first_table(printed: &str) -> &str {
    let table = printed.split("\n\n").next().unwrap();
    assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");
    table
}

#[test]
fn tune_has_a_column_for_each_param_that_varies_and_says_the_others_once() {
    let (printed, chart) = replayed(&["A", "B", "C", "FIXED"], 6);
    let table = first_table(&printed);
    assert!(Vec::from_iter(table.split_whitespace()).starts_with(&["#", "A", "B", "C", "time", "95%"]), "{table}");
    assert_eq!((table.matches("FIXED").count(), table.matches(" µs").count()), (1, 6), "{table}");
    assert!(
        table.lines().filter(|line| line.contains("slower")).all(|line| !line.contains('±'))
            && table.contains("slower")
    );
    assert!(chart.contains("\nbest\n") && chart.find("A: 3.02×").unwrap() < chart.find("C: 1.08×").unwrap());
}

#[test]
fn many_candidates_with_long_names_still_fit() {
    let names = Vec::from_iter((0..9).map(|axis| format!("items_per_thread_{axis}")));
    let (printed, _) = replayed(&Vec::from_iter(names.iter().map(String::as_str)), 200);
    assert!(first_table(&printed).contains("more, the slowest at 3.4"), "{printed}");
    let names = Vec::from_iter((0..9).map(|axis| format!("ItemsPerThread{axis}")));
    let (printed, _) = replayed(&Vec::from_iter(names.iter().map(String::as_str)), 200);
    assert!(first_table(&printed).lines().any(|line| line.starts_with("ItemsPerThread7")), "{printed}");
    first_table(&replayed(&["A", "FIXED"], 1).0);
}

#[test]
fn a_long_name_leaves_room_for_the_figures() {
    let words = "op relu(a*b+c)*sigmoid(a)+tanh(b) f32:64x64 f32:64x64 f32:64x64 --device cpu --max-time 0.05";
    let printed = Folder::with(&[]).run(words).assert().success().get_output().stdout.clone();
    assert!(first_table(&String::from_utf8(printed).unwrap()).contains("GFLOP/s"));
}
