//! A report as an SVG chart.

mod chart;
mod history;
mod panels;
mod part;
mod roofline;
mod samples;
mod scale;
mod sweep;
mod tuning;

pub(crate) use chart::chart;
