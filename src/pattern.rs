//! Which kernels a name with wildcards means.

use crate::code::spellings;
use wildmatch::WildMatch;

pub(crate) struct Pattern(WildMatch);

impl Pattern {
    /// `*` stands for any text and `?` for any character. Spaces do not count.
    pub fn new(text: &str) -> Self {
        let name = text.trim().trim_start_matches("void ");
        let without_spaces: String = name.split_whitespace().collect();
        Pattern(WildMatch::new(&without_spaces))
    }

    /// Whether it is the symbol, or the name with or without its namespaces, template arguments and parameters.
    pub fn matches(&self, symbol: &str) -> bool {
        spellings(symbol).iter().any(|name| !name.is_empty() && self.0.matches(name))
    }
}

#[test]
fn any_spelling_of_a_name_matches_and_a_part_of_one_does_not() {
    let matches = |pattern| Pattern::new(pattern).matches("_ZN2ns5scaleIfLi4EEEvPT_");
    assert!(["scale", "sca*", "ns::scale<float, 4>", "*float*", "_ZN2ns*", "scal?", "*"].map(matches) == [true; 7]);
    assert!(["scal", "cale*", "scale<double*", ""].map(matches) == [false; 4]);
}
