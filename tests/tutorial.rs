//! The tutorial's files and commands, as they stand in it.

mod common;

use common::Folder;

#[test]
fn the_tutorial_gives_what_it_says() {
    let (folder, mut printed) = (Folder::with(&[]), Vec::new());
    for block in include_str!("../docs/tutorial.md").split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if language != "sh" {
            folder.write(text.lines().next().unwrap().trim_start_matches(['/', '#', ' ']), text);
            continue;
        }
        for line in text.lines() {
            let (words, comment) =
                line.strip_prefix("hiptime ").map(|rest| rest.split_once('#').unwrap_or((rest, ""))).unwrap();
            let ended = folder.run(words).assert().code(i32::from(comment.contains("fails")));
            let output = ended.get_output();
            printed.push(String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap());
        }
    }
    let expected = [
        "95%",
        "matched `reference`",
        "wrong",
        "3 wrong",
        "8192",
        "nearest problem, rows=256 width=8192",
        "matched `reference`",
    ];
    assert_eq!(printed.len(), expected.len());
    for (printed, expected) in printed.iter().zip(expected) {
        assert!(printed.contains(expected), "`{expected}` is not in:\n{printed}");
    }
    assert!(std::fs::read_to_string(folder.path("rows.svg")).unwrap().contains("which params matter"));
}
