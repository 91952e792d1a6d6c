//! Kernel Tuner: the mean of 7 launches, each with its own wait.

use super::Protocol;
use crate::support::mean;
use hiptime::Method;

pub const DEFAULT: Protocol =
    Protocol { name: "Kernel Tuner", time: |subject| Ok(mean(&subject.sample(Method::Events, 7, 1)?)) };
