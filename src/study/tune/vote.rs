//! Keeps the model from following candidates that are fast because they are wrong.
//!
//! With no reference, the largest group that agrees is right. A model would fill whichever group it is drawn to, so it
//! steers only while the vote is clear.

use crate::search::{Point, Proposer};
use crate::study::check::GroupName;
use indexmap::IndexMap;

/// The vote is clear if the largest group is so far ahead of the next.
const CLEAR_LEAD: usize = 8;

/// What the vote takes from one trial.
pub(super) struct Ballot<'a> {
    pub point: Point,
    /// A twin has no vote.
    pub has_vote: bool,
    pub time_us: Option<f64>,
    /// `None` if it was not checked.
    pub group: Option<&'a GroupName>,
}

/// The trials whose outputs agree.
#[derive(Default)]
struct Group {
    votes: usize,
    /// Each has its time.
    members: Vec<(Point, f64)>,
}

#[derive(Default)]
pub(super) struct Vote {
    groups: IndexMap<GroupName, Group>,
    /// The index of the largest group.
    leader: usize,
}

impl Vote {
    /// Tells the proposer of a trial, and of those on which its vote changes the verdict.
    pub fn tell(&mut self, proposer: &mut dyn Proposer, ballot: Ballot) {
        let (Some(time_us), Some(name)) = (ballot.time_us, ballot.group) else {
            proposer.tell(ballot.point, ballot.time_us);
            return;
        };
        let entry = self.groups.entry(name.clone());
        let own = entry.index();
        let group = entry.or_default();
        if ballot.has_vote {
            group.votes += 1;
        }
        group.members.push((ballot.point, time_us));
        if self.votes(own) > self.votes(self.leader) {
            self.change_leader(proposer, own);
        }
        proposer.tell(ballot.point, if own == self.leader { Some(time_us) } else { None });
        proposer.draw_at_random(self.is_close());
    }

    fn change_leader(&mut self, proposer: &mut dyn Proposer, leader: usize) {
        for &(point, _) in &self.groups[self.leader].members {
            proposer.tell(point, None);
        }
        for &(point, time_us) in &self.groups[leader].members {
            proposer.tell(point, Some(time_us));
        }
        self.leader = leader;
    }

    fn is_close(&self) -> bool {
        let others = (0..self.groups.len()).filter(|&index| index != self.leader);
        let next = others.map(|index| self.votes(index)).max().unwrap_or(0);
        next > 0 && self.votes(self.leader) < next + CLEAR_LEAD
    }

    fn votes(&self, index: usize) -> usize {
        match self.groups.get_index(index) {
            Some((name, group)) if *name != GroupName::Idle => group.votes,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[derive(Default)]
    struct Listener {
        times_us: BTreeMap<Point, Option<f64>>,
        is_random: bool,
    }

    impl Proposer for Listener {
        fn propose(&mut self) -> crate::Result<Option<Point>> {
            Ok(None)
        }

        fn tell(&mut self, point: Point, time_us: Option<f64>) {
            self.times_us.insert(point, time_us);
        }

        fn draw_at_random(&mut self, is_random: bool) {
            self.is_random = is_random;
        }
    }

    /// Who is timed, and whether it draws at random. A letter is a group, and `-` changes no buffer.
    fn after(groups: &str) -> (String, bool) {
        let mut vote = Vote::default();
        let mut listener = Listener::default();
        for (point, letter) in groups.chars().enumerate() {
            let group = if letter == '-' { GroupName::Idle } else { GroupName::Like(letter.into()) };
            vote.tell(&mut listener, Ballot { point, has_vote: true, time_us: Some(1.0), group: Some(&group) });
        }
        (listener.times_us.values().map(|time| if time.is_some() { '1' } else { '0' }).collect(), listener.is_random)
    }

    #[test]
    fn only_the_largest_group_has_times_and_a_close_vote_stops_the_steering() {
        assert_eq!(after("aa"), ("11".into(), false));
        assert_eq!(after("abb"), ("011".into(), true));
        assert_eq!(after("--a"), ("001".into(), false));
        assert_eq!(after("abbbbbbbbb"), ("0111111111".into(), false));
    }
}
