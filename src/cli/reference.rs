//! Keeps docs/reference/command.md what the grammar says. HIPTIME_UPDATE_REFERENCE=1 writes it.

use super::grammar::Cli;
use crate::text::join;
use clap::{Arg, Command, CommandFactory};
use indexmap::IndexMap;

const OPENING: &str = "# The command

This page is generated from the command's own help. [Arguments](arguments.md) has the forms of buffers and scalars, and
[Reports](reports.md) the exit codes.
";

fn row(argument: &Arg) -> String {
    let long = argument.get_long().map(|name| format!("--{name}"));
    let flag = long.or(argument.get_short().map(|letter| format!("-{letter}")));
    let value =
        argument.get_value_names().filter(|_| argument.get_action().takes_values()).map(|names| join(names, " "));
    let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    format!("| `{}` | {} |", join(flag.into_iter().chain(value), " "), help.replace('*', "\\*").replace('<', "\\<"))
}

fn rows(command: &Command) -> impl Iterator<Item = String> {
    command.get_arguments().filter(|argument| !argument.is_hide_set() && argument.get_help().is_some()).map(row)
}

fn section(heading: &str, lead: &str, rows: &[&String]) -> String {
    let table = if rows.is_empty() { String::new() } else { format!("\n| | |\n|---|---|\n{}\n", join(rows, "\n")) };
    format!("\n{heading}\n\n{lead}.\n{table}")
}

/// A flag that several commands share stands once, after those of each.
fn page() -> String {
    let cli = Cli::command();
    let commands = Vec::from_iter(cli.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut owners = IndexMap::<_, Vec<_>>::new();
    for command in &commands {
        rows(command).for_each(|row| owners.entry(row).or_default().push(command.get_name()));
    }
    let mut by_owners = IndexMap::<_, Vec<_>>::new();
    owners.iter().for_each(|(row, names)| by_owners.entry(names.clone()).or_default().push(row));
    let mut page = OPENING.to_owned();
    for command in commands {
        let own = by_owners.shift_remove(&vec![command.get_name()]).unwrap_or_default();
        page += &section(&format!("## {}", command.get_name()), &command.get_about().unwrap().to_string(), &own);
    }
    page += "\n## Shared flags\n";
    by_owners.sort_by_cached_key(|names, _| std::cmp::Reverse(names.len()));
    for (names, rows) in by_owners {
        page += &format!("\n| for `{}` | |\n|---|---|\n{}\n", join(names, "`, `"), join(rows, "\n"));
    }
    page
}

#[test]
fn the_commands_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/command.md");
    if std::env::var_os("HIPTIME_UPDATE_REFERENCE").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page(), "run this test with HIPTIME_UPDATE_REFERENCE=1");
}
