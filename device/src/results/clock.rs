use crate::error::{Error, Result, input};
use crate::text::suggest;
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// Where times are read. docs/concepts/clocks.md compares them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Clock {
    /// From a pair of events around the work.
    #[default]
    Events,
    /// From each kernel's own begin and end, as the runtime recorded them.
    Dispatch,
    /// From the host's clock. It is not asked for: a function gets it when events would not see its work.
    Host,
}

impl Clock {
    #[doc(hidden)]
    pub fn is_default(&self) -> bool {
        *self == Clock::Events
    }
}

impl FromStr for Clock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let all = [Clock::Events, Clock::Dispatch];
        let found = all.into_iter().find(|clock| clock.to_string().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| input!("unknown clock `{text}`; {}", suggest(text, all.iter().map(Clock::to_string))))
    }
}
