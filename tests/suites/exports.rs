use crate::common::{Folder, json_with_code};
use crate::{SQUARE, assert_mentions, each, read, run};
use serde_json::Value;

const NAME: &str = "a|b `c` <img src=x> @all \"$q$\"";

#[test]
fn each_format_has_every_point_under_a_name_that_stays_text() {
    let folder = Folder::with(&[("a.toml", &format!("name = '{NAME}'\n{SQUARE}")), ("b.toml", SQUARE)]);
    let words =
        "run a.toml b.toml --sweep n=0,8 --max-time 0.01 --export-gbench g --export-bencher b --export-markdown m";
    let report = json_with_code(&mut run(&folder, words), 1);
    let [gbench, bencher] = ["g", "b"].map(|name| serde_json::from_str::<Value>(&read(&folder, name)).unwrap());
    let (names, nanos) = ([format!("{NAME}/n:8"), "b/n:8".into()], |micros: &Value| micros.as_f64().unwrap() * 1e3);
    assert_eq!(each(&gbench["benchmarks"], "/name"), names);
    assert_eq!(each(&gbench["context"]["failed"], ""), [format!("{NAME}/n:0"), "b/n:0".into()]);
    assert_eq!(Vec::from_iter(bencher.as_object().unwrap().keys().cloned()), names);
    let (result, entry, latency) = (&report["results"][3], &gbench["benchmarks"][1], &bencher["b/n:8"]["latency"]);
    assert!(
        [&entry["real_time"], &entry["cpu_time"], &latency["value"]]
            .iter()
            .all(|time| **time == nanos(&result["time_us"]))
    );
    assert_eq!(entry["time_unit"], "ns");
    assert_eq!(
        [&latency["lower_value"], &latency["upper_value"]],
        [nanos(&result["ci95_us"][0]), nanos(&result["ci95_us"][1])].each_ref()
    );
    assert_mentions(&read(&folder, "m"), &["| `` a\\|b `c` <img src=x> @all \"$q$\" `` | 8 |", "| launch-error |"]);
    let html = hiptime::Report::from_json(&report.to_string()).unwrap().to_html();
    assert!(html.contains("&lt;img") && !html.contains("<img"));
}

#[test]
fn a_long_table_keeps_its_failures_and_fits_in_a_comment() {
    let mut report = hiptime::Report::new(Default::default(), Vec::new());
    for place in 0..5000 {
        let mut result = hiptime::Measurement::default();
        (result.name, result.time_us) = (format!("benchmark {place}"), Some(1.0));
        report.results.push(result);
    }
    report.results.push(hiptime::Measurement::failed("the last", &hiptime::Error::Fault("crashed".into())));
    report.sweep = Some(Vec::new());
    let text = report.to_markdown();
    assert!(text.len() < 65_536);
    assert_mentions(&text, &["| the last |  | fault |", "more rows"]);
}
