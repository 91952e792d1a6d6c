//! A report as an SVG chart.

mod chart;
mod panels;
mod part;
mod samples;
mod scale;
mod tuning;

pub(crate) use chart::chart;
