//! Hashes that identify things across runs and machines.
//!
//! What goes in is numbers, text, and lists and tuples of them: no path, no file time, and no struct, whose encoding
//! would change with its fields.

use serde::{Serialize, Serializer};
use std::fmt;
use std::marker::PhantomData;

pub trait Kind {
    /// Its name, and a version that changes with its encoding.
    const DOMAIN: &'static str;
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident = $domain:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $name {}

        impl Kind for $name {
            const DOMAIN: &'static str = $domain;
        }
    )*};
}

kinds! {
    /// For the cache: a source and its headers, the defines that they read, the flags, the compiler and the target.
    Compile = "hiptime compile 1";
    /// For the journal: the compile keys, the arguments and their data, the launches, what is expected, the options
    /// and the device.
    Candidate = "hiptime candidate 1";
    /// A program's sources and its space, whatever the values of its problem params. Reports keep it.
    Family = "hiptime family 1";
    /// A program's name and its problem params, whatever its code. Reports keep it, and are paired by it.
    Benchmark = "hiptime benchmark 1";
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key<K>(pub blake3::Hash, PhantomData<K>);

#[derive(Clone)]
pub struct KeyBuilder<K>(blake3::Hasher, PhantomData<K>);

impl<K: Kind> Default for KeyBuilder<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Kind> KeyBuilder<K> {
    pub fn new() -> Self {
        KeyBuilder(blake3::Hasher::new_derive_key(K::DOMAIN), PhantomData)
    }

    /// MessagePack marks where each value ends, so no two sequences run together.
    pub fn add(&mut self, value: impl Serialize) -> &mut Self {
        rmp_serde::encode::write(&mut self.0, &value).expect("plain values encode, and a hasher takes any bytes");
        self
    }

    pub fn finish(&self) -> Key<K> {
        Key(self.0.finalize(), PhantomData)
    }
}

impl<K> fmt::Display for Key<K> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.to_hex()[..32])
    }
}

impl<K> Serialize for Key<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_bytes())
    }
}

#[test]
fn neither_values_nor_kinds_run_together() {
    let key = |first: &str, second: &str| KeyBuilder::<Family>::new().add(first).add(second).finish();
    assert_ne!(key("ab", "c"), key("a", "bc"));
    assert_ne!(KeyBuilder::<Family>::new().finish().0, KeyBuilder::<Compile>::new().finish().0);
}
