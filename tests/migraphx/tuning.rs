use crate::common::{Folder, complaint, json};
use crate::files::{Module, floats};
use crate::rocm::assert_mentions;
use serde_json::{Value, json};

const SIZE: u64 = 1 << 16;

/// It copies `repeats` times, from the element `start` on.
fn candidate(problem: u64, repeats: u64, start: u64) -> Vec<u8> {
    let mut module = Module::new();
    let comment = json!({"op": "pointwise", "problem": {"size": problem}, "solution": {"repeats": repeats}});
    module.add("@comment", floats(0), json!({"text": comment.to_string()}), &[]);
    let (x, mut out) = (module.parameter("x0", floats(SIZE + 1)), module.parameter("main:#output_0", floats(SIZE)));
    let part = module.slice(&x, start, SIZE);
    for _ in 0..repeats {
        out = module.copy(&part, &out);
    }
    module.returning(&[&out], 8)
}

#[test]
fn each_problems_winner_is_one_that_agrees_with_the_others_and_goes_into_either_cache() {
    let folder = Folder::with(&[("notes.json", "{\"a\": 1}")]);
    std::fs::create_dir(folder.path("dump")).unwrap();
    for (problem, repeats, start) in [(1, 1, 1), (1, 2, 0), (1, 60, 0), (2, 3, 0), (2, 90, 0)] {
        folder.write(&format!("dump/{problem}-{repeats}.mxr"), candidate(problem, repeats, start));
    }
    let tune = |flags: &str| {
        folder.run(&format!("tune dump --majority --device cpu --max-time 0.02 --export-migraphx {flags}"))
    };
    let saved = |name| serde_json::from_slice::<Value>(&std::fs::read(folder.path(name)).unwrap()).unwrap();
    let entry = |size, repeats| json!([{"name": "pointwise", "problem": {"size": size}}, {"repeats": repeats}]);
    let expected = json!([entry(1, 2), entry(2, 3)]);

    let report = json(&mut tune("plain.json --migraphx-format plain"));
    assert_eq!(report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "wrong").count(), 1);
    assert_eq!(saved("plain.json"), expected);
    json(&mut tune("new.json"));
    assert_eq!(saved("new.json")[0][1], expected);
    assert!(saved("new.json")[0][0]["gfx_name"].is_string());

    assert_mentions(complaint(&mut tune("plain.json --migraphx-format by-device"), 2), &["has the other format"]);
    assert_mentions(complaint(&mut tune("notes.json"), 2), &["not a problem cache"]);
}

#[test]
fn the_guides_commands_run() {
    let folder = Folder::with(&[]);
    std::fs::create_dir(folder.path("candidates")).unwrap();
    for (name, repeats) in [("model", 2), ("tuned", 1), ("candidates/0", 1), ("candidates/1", 9)] {
        folder.write(&format!("{name}.mxr"), candidate(1, repeats, 0));
    }
    let steps = crate::common::guides::follow("migraphx.md", &folder, |_| ());
    assert_mentions(&steps[1].printed, &["matched `old`"]);
    assert_mentions(std::fs::read_to_string(folder.path("cache.json")).unwrap(), &["\"repeats\": 1"]);
}
