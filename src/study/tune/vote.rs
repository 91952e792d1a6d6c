//! Keeps the model from following candidates that are fast because they are wrong.
//!
//! With no reference, the largest group that agrees is right. A model would fill whichever group it is drawn to, so it
//! steers only while the vote is clear.

use crate::search::{Point, Proposer};
use crate::study::check::GroupName;
use indexmap::IndexMap;

/// The vote is clear if the largest group is so far ahead of the next.
const CLEAR_LEAD: usize = 8;

#[derive(Default)]
pub(super) struct Vote {
    /// The votes of each, and its members with their times.
    groups: IndexMap<GroupName, (usize, Vec<(Point, f64)>)>,
    leader: usize,
}

impl Vote {
    /// Tells the proposer of a trial, and of those on which its vote changes the verdict. `group` is `None` if it was
    /// not checked. A twin has no vote.
    pub fn tell(
        &mut self,
        proposer: &mut dyn Proposer,
        (point, has_vote): (Point, bool),
        time_us: Option<f64>,
        group: Option<&GroupName>,
    ) {
        let Some((time_us, group)) = time_us.zip(group) else { return proposer.tell(point, time_us) };
        let entry = self.groups.entry(group.clone());
        let own = entry.index();
        let (votes, members) = entry.or_default();
        *votes += usize::from(has_vote);
        members.push((point, time_us));
        if self.votes(own) > self.votes(self.leader) {
            self.groups[self.leader].1.iter().for_each(|&(point, _)| proposer.tell(point, None));
            self.groups[own].1.iter().for_each(|&(point, time_us)| proposer.tell(point, Some(time_us)));
            self.leader = own;
        }
        proposer.tell(point, (own == self.leader).then_some(time_us));
        let rivals = (0..self.groups.len()).filter(|&group| group != self.leader).map(|group| self.votes(group));
        let next = rivals.max().unwrap_or(0);
        proposer.draw_at_random(next > 0 && self.votes(self.leader) < next + CLEAR_LEAD);
    }

    fn votes(&self, group: usize) -> usize {
        self.groups.get_index(group).filter(|(name, _)| **name != GroupName::Idle).map_or(0, |(_, (votes, _))| *votes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[derive(Default)]
    struct Listener(BTreeMap<Point, Option<f64>>, bool);

    impl Proposer for Listener {
        fn propose(&mut self) -> crate::Result<Option<Point>> {
            Ok(None)
        }

        fn tell(&mut self, point: Point, time_us: Option<f64>) {
            self.0.insert(point, time_us);
        }

        fn draw_at_random(&mut self, is_random: bool) {
            self.1 = is_random;
        }
    }

    /// Who is timed, and whether it draws at random. A letter is a group, and `-` changes no buffer.
    fn after(groups: &str) -> (String, bool) {
        let (mut vote, mut listener) = (Vote::default(), Listener::default());
        for (point, letter) in groups.chars().enumerate() {
            let group = if letter == '-' { GroupName::Idle } else { GroupName::Like(letter.into()) };
            vote.tell(&mut listener, (point, true), Some(1.0), Some(&group));
        }
        (listener.0.values().map(|time| if time.is_some() { '1' } else { '0' }).collect(), listener.1)
    }

    #[test]
    fn only_the_largest_group_has_times_and_a_close_vote_stops_the_steering() {
        assert_eq!(after("aa"), ("11".into(), false));
        assert_eq!(after("abb"), ("011".into(), true));
        assert_eq!(after("--a"), ("001".into(), false));
        assert_eq!(after("abbbbbbbbb"), ("0111111111".into(), false));
    }
}
