//! Spaces of named params, over the numbered points of `search`.

mod grid;
mod layout;
mod points;
mod rules;
mod search;
mod search_space;

pub(crate) use grid::{Axes, ParamGrid, check_axis, check_param_name};
pub(crate) use layout::ParamLayout;
pub(crate) use points::{MOST_LISTING_STEPS, Points, STEPS_BEFORE_DRAWING, too_many_candidates};
pub(crate) use rules::RuleText;
pub use search::Search;
pub use search_space::SearchSpace;
