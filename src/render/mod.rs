//! Reports as tables, charts and other tools' formats.

mod accesses;
mod applications;
mod charts;
mod clocks;
mod columns;
mod documents;
mod explanations;
mod exports;
mod forms;
mod instructions;
mod kernels;
mod layouts;
mod listings;
mod measurements;
mod names;
mod ranking;
mod report;
mod suites;
mod table;
mod trackers;
mod tuning;
mod view;
mod winners;

pub(crate) use applications::capture;
pub(crate) use charts::chart;
pub(crate) use clocks::clock_errors;
pub(crate) use explanations::peaks;
pub(crate) use exports::{csv, t4};
pub(crate) use kernels::{Inspected, MOST_DETAILED, kernels};
pub(crate) use listings::{devices, findings, timer_errors};
pub(crate) use report::{details, errors, text, warnings};
pub(crate) use table::{printable, wrapped};
pub(crate) use winners::{model, winner, winners, winners_csv};
