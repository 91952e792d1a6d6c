//! Which warnings are repeats.

use super::Warning;

pub(crate) trait WarningList {
    /// For what is said of one figure, or of one race: a code that it has already is a repeat, whatever the numbers in
    /// the message.
    fn add_new_codes(&mut self, more: impl IntoIterator<Item = Warning>);

    /// For a report's own, where one code may speak of several things: only the very same warning is a repeat.
    fn add_distinct(&mut self, more: impl IntoIterator<Item = Warning>);
}

impl WarningList for Vec<Warning> {
    fn add_new_codes(&mut self, more: impl IntoIterator<Item = Warning>) {
        for warning in more {
            if self.iter().all(|known| known.code != warning.code) {
                self.push(warning);
            }
        }
    }

    fn add_distinct(&mut self, more: impl IntoIterator<Item = Warning>) {
        for warning in more {
            if !self.contains(&warning) {
                self.push(warning);
            }
        }
    }
}
