//! A report as an SVG chart.

mod chart;
mod panels;
mod part;
mod roofline;
mod samples;
mod scale;
mod sweep;
mod tuning;

pub(crate) use chart::chart;
