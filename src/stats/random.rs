use rand::SeedableRng;

/// The algorithm is named, since a seed must give the same order in every release.
pub(crate) type Random = rand_chacha::ChaCha12Rng;

pub(crate) fn seeded(seed: u64) -> Random {
    Random::seed_from_u64(seed)
}
