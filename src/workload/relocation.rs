//! Pointers inside a buffer, as they are written and as they are on the device.

use crate::error::{Result, require};

/// Some bytes that are at one address in a program's data, and at another on the device.
pub(super) struct Move<'a> {
    pub name: &'a str,
    pub from: u64,
    pub to: u64,
    pub bytes: u64,
}

/// Each has its start, its end and its other start, and they are in order.
#[derive(Default)]
pub(crate) struct Relocation {
    to_device: Vec<[u64; 3]>,
    from_device: Vec<[u64; 3]>,
}

impl Relocation {
    pub(super) fn new(mut moves: Vec<Move>) -> Result<Self> {
        moves.sort_by_key(|moved| moved.from);
        for [first, second] in moves.windows(2).map(|pair| [&pair[0], &pair[1]]) {
            let name = first.name;
            let other = second.name;
            require!(first.from + first.bytes <= second.from, "`{name}` and `{other}` overlap at their addresses");
        }
        let to_device = Vec::from_iter(moves.iter().map(|moved| [moved.from, moved.from + moved.bytes, moved.to]));
        let mut from_device = Vec::from_iter(moves.iter().map(|moved| [moved.to, moved.to + moved.bytes, moved.from]));
        from_device.sort_unstable();
        Ok(Relocation { to_device, from_device })
    }

    pub fn is_empty(&self) -> bool {
        self.to_device.is_empty()
    }

    pub fn to_device(&self, bytes: Vec<u8>) -> Vec<u8> {
        apply(&self.to_device, bytes)
    }

    pub fn to_written(&self, bytes: Vec<u8>) -> Vec<u8> {
        apply(&self.from_device, bytes)
    }
}

/// A pointer just past the end of a range moves with it, unless another starts there.
fn apply(ranges: &[[u64; 3]], mut bytes: Vec<u8>) -> Vec<u8> {
    for word in bytes.as_chunks_mut::<8>().0.iter_mut().take_while(|_| !ranges.is_empty()) {
        let address = u64::from_le_bytes(*word);
        let before = ranges[..ranges.partition_point(|[start, ..]| *start <= address)].last();
        if let Some([start, _, other_start]) = before.filter(|[_, end, _]| address <= *end) {
            *word = (other_start + (address - start)).to_le_bytes();
        }
    }
    bytes
}

#[test]
fn only_pointers_into_a_range_move_and_they_move_back() {
    let moved = |from, to| Move { name: "a", from, to, bytes: 16 };
    let relocation = Relocation::new(vec![moved(116, 5000), moved(100, 9000)]).unwrap();
    let written = crate::tensor::as_bytes(&[0, 99, 100, 115, 116, 132, 133]);
    let placed = relocation.to_device(written.clone());
    assert_eq!(placed, crate::tensor::as_bytes(&[0, 99, 9000, 9015, 5000, 5016, 133]));
    assert_eq!(relocation.to_written(placed), written);
    assert!(Relocation::new(vec![moved(100, 0), moved(115, 64)]).is_err());
}
