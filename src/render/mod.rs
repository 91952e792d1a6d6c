//! Reports as tables, CSV, T4 and charts.

mod charts;
mod columns;
mod exports;
mod kind;
mod layouts;
mod listings;
mod measurements;
mod ranking;
mod report;
mod table;
mod tuning;
mod winners;

pub(crate) use charts::chart;
pub(crate) use exports::{csv, t4};
pub(crate) use listings::{devices, findings, kernels, timer_errors};
pub(crate) use report::{errors, text, warnings};
pub(crate) use table::printable;
pub(crate) use winners::{model, winner, winners, winners_csv};
