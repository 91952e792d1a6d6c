//! The branches and accesses that a kernel's threads have passed, as a graph.

use crate::analysis::flow::Flow;
use crate::results::AccessKind;
use std::collections::HashMap;

/// The site that every thread starts from, and the chain of no calls.
pub(super) const START: usize = 0;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct SiteKey {
    /// The chain of calls that led there. A function that is called twice has sites for each call, as inlining gives.
    pub chain: usize,
    pub instruction: u64,
    /// `None` for a branch.
    pub kind: Option<AccessKind>,
}

/// One step of a lane. A branch has no bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Visit {
    pub site: u32,
    pub region: u32,
    pub offset: u64,
    pub bytes: u32,
}

#[derive(Default)]
pub(super) struct Site {
    pub key: SiteKey,
    successors: Vec<(SiteKey, usize)>,
    rank: usize,
    /// For the header of a loop, the rank of that loop's last site.
    end_of_loop: Option<usize>,
}

pub(super) struct Sites {
    pub all: Vec<Site>,
    by_key: HashMap<SiteKey, usize>,
    /// Each as the chain before it and its last call.
    chains: indexmap::IndexSet<(usize, u64)>,
    are_ranked: bool,
}

impl Default for Sites {
    fn default() -> Self {
        Sites { all: vec![Site::default()], by_key: HashMap::new(), chains: [(START, 0)].into(), are_ranked: true }
    }
}

impl Sites {
    #[inline]
    pub fn step(&mut self, from: usize, key: SiteKey) -> usize {
        if let Some(&(_, known)) = self.all[from].successors.iter().find(|(other, _)| *other == key) {
            return known;
        }
        let site = *self.by_key.entry(key).or_insert_with(|| {
            self.all.push(Site { key, ..Default::default() });
            self.all.len() - 1
        });
        self.all[from].successors.push((key, site));
        self.are_ranked = false;
        site
    }

    pub fn call(&mut self, chain: usize, instruction: u64) -> usize {
        self.chains.insert_full((chain, instruction)).0
    }

    pub fn caller(&self, chain: usize) -> usize {
        self.chains[chain].0
    }

    /// A site's own instruction, and then each call that led to it.
    pub fn instructions(&self, SiteKey { chain, instruction, .. }: SiteKey) -> impl Iterator<Item = u64> {
        let calls = std::iter::successors(Some((chain, instruction)), |&(chain, _)| {
            (chain != START).then(|| self.chains[chain])
        });
        calls.map(|(_, instruction)| instruction)
    }

    pub fn rank(&mut self) {
        if std::mem::replace(&mut self.are_ranked, true) {
            return;
        }
        let sites = self.all.iter().enumerate();
        let edges = sites.flat_map(|(from, site)| site.successors.iter().map(move |&(_, to)| (from, to)));
        let Flow { ranks, loops } = Flow::new(self.all.len(), edges);
        for (site, rank) in self.all.iter_mut().zip(ranks) {
            site.rank = rank;
            site.end_of_loop = None;
        }
        for each in loops {
            let header = &mut self.all[each.members[0]];
            header.end_of_loop = Some(header.rank + each.members.len() - 1);
        }
    }

    /// Of a wave's lanes, those with the lowest go first. A lane that goes round a loop waits at its end for the rest.
    #[inline]
    pub fn priority(&self, from: usize, to: usize) -> u64 {
        let Site { rank, end_of_loop, .. } = self.all[to];
        match end_of_loop {
            // An inner loop that ends where its outer one does comes first.
            Some(end) if (rank..=end).contains(&self.all[from].rank) => (end as u64) << 32 | u64::from(!(rank as u32)),
            _ => (rank as u64) << 32,
        }
    }
}
