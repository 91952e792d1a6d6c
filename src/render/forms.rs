//! The library's way to what the command's output flags write.

use super::{charts, documents, exports, trackers};
use crate::error::{Result, input, require};
use crate::results::Report;

impl Report {
    /// Google Benchmark's JSON, which its `compare.py` reads.
    pub fn to_gbench(&self) -> String {
        trackers::gbench(self)
    }

    /// Bencher's metric format, with the intervals.
    pub fn to_bencher(&self) -> String {
        trackers::bencher(self)
    }

    /// A table that fits in a comment on a pull request.
    pub fn to_markdown(&self) -> String {
        documents::markdown(self)
    }

    /// The same table for a notebook.
    pub fn to_html(&self) -> String {
        documents::html(self)
    }

    /// A flat JSON object for each result, with the columns of the command's CSV.
    pub fn to_records(&self) -> Vec<serde_json::Map<String, serde_json::Value>> {
        let (header, rows) = exports::records(self);
        rows.into_iter().map(|row| header.iter().cloned().zip(row).collect()).collect()
    }

    /// The chart that `--plot` draws.
    pub fn to_svg(&self) -> Result<String> {
        require!(self.results.iter().any(|result| result.time_us.is_some()), "there is nothing to plot");
        charts::chart(self).map_err(|error| input!("cannot draw the report: {error}"))
    }
}
