//! Advice names options as the command line does. A library's caller has keywords or fields instead.

use super::{Measurement, Report, Warning};

/// As a message has it, and as a caller writes it.
const SPELLINGS: [(&str, &str); 16] = [
    ("--clock dispatch", "clock=\"dispatch\""),
    ("--method host-sync", "method=\"host-sync\""),
    ("--arch gfx942", "arch=\"gfx942\""),
    ("max-time", "max_time"),
    ("give --majority", "give majority"),
    (" (--entry)", ""),
    ("(--grid)", "(grid)"),
    ("(--global)", "(global_size)"),
    ("(--block)", "(block)"),
    ("with --symbol ", "under symbols, as "),
    ("with -D ", "under defines, as "),
    ("with --flag=", "with the flag "),
    ("with --atol ", "under atol, as "),
    ("with --json", "with Report.save"),
    ("use --replay", "use replay"),
    ("raise --processes", "raise processes"),
];

/// `message` as a library's caller would have it.
pub fn in_keywords(message: &str) -> String {
    SPELLINGS.iter().fold(message.into(), |message, (flag, keyword)| message.replace(flag, keyword))
}

pub(crate) fn warnings_in_keywords(warnings: &mut [Warning]) {
    warnings.iter_mut().for_each(|warning| warning.message = in_keywords(&warning.message));
}

/// The same for every message of a report, as JSON.
pub fn json_in_keywords(mut report: Report) -> String {
    warnings_in_keywords(&mut report.warnings);
    for Measurement { warnings, error, .. } in &mut report.results {
        warnings_in_keywords(warnings);
        *error = error.as_deref().map(in_keywords);
    }
    report.to_json()
}
