//! Long names, shortened so that they still differ.

use super::table::printable;
use indexmap::IndexMap;
use std::collections::{BTreeSet, HashSet};

/// A template's name can fill a screen. The JSON has all of it.
const LONGEST_IN_LEGEND: usize = 400;

/// Without its middle, if it is too long.
fn shortened(name: &str, longest: usize) -> String {
    let letters = Vec::from_iter(printable(name).chars());
    if letters.len() <= longest {
        return letters.into_iter().collect();
    }
    let start = &letters[..longest - longest / 3 - 1];
    let end = &letters[letters.len() - longest / 3..];
    start.iter().chain(&['…']).chain(end).collect()
}

fn common_start(one: &str, other: &str) -> usize {
    one.chars().zip(other.chars()).take_while(|(one, other)| one == other).count()
}

/// Its start, and the words around the letter at `index`.
fn around(name: &str, index: usize, longest: usize) -> String {
    let letters = Vec::from_iter(printable(name).chars());
    let start_length = longest / 3;
    let room = longest - start_length - 2;
    let in_word = letters[..index].iter().rev().take(room / 2).take_while(|letter| letter.is_alphanumeric()).count();
    let from = (index - in_word).max(start_length);
    let to = (from + room).min(letters.len());
    let gap = (from > start_length).then_some(&'…');
    let rest = (to < letters.len()).then_some(&'…');
    letters[..start_length].iter().chain(gap).chain(&letters[from..to]).chain(rest).collect()
}

pub(super) struct ShortNames<'a>(IndexMap<&'a str, String>);

impl<'a> ShortNames<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a String>, longest: usize) -> Self {
        let plain = IndexMap::<_, _>::from_iter(names.into_iter().map(|name| (&**name, shortened(name, longest))));
        let sorted = BTreeSet::from_iter(plain.iter().map(|(&name, short)| (short, name)));
        let mut short_names = IndexMap::new();
        let mut taken = HashSet::new();
        for (&name, short) in &plain {
            let neighbours = [sorted.range(..(short, name)).next_back(), sorted.range((short, name)..).nth(1)];
            let alike = neighbours.into_iter().flatten().filter(|(other_short, _)| *other_short == short);
            let mut short = match alike.map(|(_, other)| common_start(name, other)).max() {
                Some(index) if name.chars().count() > longest => around(name, index, longest),
                _ => short.clone(),
            };
            if !taken.insert(short.clone()) {
                short += &format!(" #{}", short_names.len() + 1);
            }
            short_names.insert(name, short);
        }
        ShortNames(short_names)
    }

    pub fn of(&self, name: &str) -> String {
        self.0[name].clone()
    }

    /// A line for each name that was shortened.
    pub fn legend(&self) -> impl Iterator<Item = String> {
        let changed = self.0.iter().filter(|(name, short)| printable(name) != **short);
        changed.map(|(name, short)| format!("{short} is {}", shortened(name, LONGEST_IN_LEGEND)))
    }
}

#[test]
fn names_that_differ_only_in_their_middles_keep_the_difference() {
    let name =
        |tile: &str, depth: u32| format!("Cijk_Alik_Bljk_HHS_BH_MT{tile}_MI16x16x1_SN_DU{depth}_AFC1_AFEM1_WG32_4_1");
    let names = [name("128x64", 16), name("128x128", 16), name("64x64", 16), name("64x64", 32), "copy".into()];
    let short = ShortNames::new(&names, 26);
    let all = names.each_ref().map(|name| short.of(name));
    assert!(all[0].contains("MT128x64") && all[1].contains("MT128x128") && all[3].contains("DU32"), "{all:?}");
    assert!(all.iter().all(|name| name.chars().count() <= 26));
    assert_eq!((crate::text::distinct(&all).len(), short.legend().count()), (5, 4));
}
