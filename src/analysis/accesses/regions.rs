//! Which buffer, variable or shared array an address is in.

use crate::code::demangle;
use crate::device::observation::THREAD_ANCHOR;
use crate::results::Space;
use object::{Object, ObjectSegment, ObjectSymbol, SymbolKind};

/// What the prelude keeps for each thread, which a GPU has in registers.
const COORDINATES: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];

#[derive(Clone)]
pub(super) struct Region {
    pub name: String,
    pub start: u64,
    pub bytes: u64,
    /// `None` for what is not the user's.
    pub space: Option<Space>,
}

impl Region {
    fn end(&self) -> u64 {
        self.start + self.bytes
    }
}

pub(super) enum Found {
    Inside(usize),
    NotTheUsers,
    /// With the nearest region, and how many bytes beyond it the access reaches.
    Outside {
        nearest: usize,
        distance: u64,
    },
}

/// By their addresses.
#[derive(Default)]
pub(super) struct Regions {
    pub all: Vec<Region>,
    /// The kernel's library, where the compiler keeps constants of its own.
    image: std::ops::Range<u64>,
}

/// Where a kernel's library lies in this process, and for this thread.
pub(super) struct LoadedImage<'a> {
    pub bytes: &'a [u8],
    pub start: u64,
    pub thread_anchor: u64,
}

impl Regions {
    pub fn new(buffers: &[Region], image: &LoadedImage, dynamic_shared_bytes: u64) -> Option<Self> {
        let file = object::File::parse(image.bytes).ok()?;
        let thread_start = image.thread_anchor - file.symbol_by_name(THREAD_ANCHOR)?.address();
        let mut all = buffers.to_vec();
        for symbol in file.symbols().filter(|symbol| symbol.section_index().is_some()) {
            let Ok(mangled) = symbol.name() else { continue };
            // All of a file's dynamic arrays are the same memory.
            let is_dynamic = symbol.kind() == SymbolKind::Tls && symbol.size() == 0;
            let name = demangle(if is_dynamic { "dynamic" } else { mangled });
            let name = name.rsplit("::").next().unwrap_or_default().to_owned();
            let is_own = ["hiptime", "_ZN7hiptime", "_ZGV", "__tls_", "_TLS_", ".L"];
            let is_users = !is_own.iter().any(|start| mangled.starts_with(start)) && !COORDINATES.contains(&&*name);
            let (start, bytes, space) = match (symbol.kind(), symbol.size()) {
                _ if is_dynamic && is_users => (thread_start, dynamic_shared_bytes, Space::Lds),
                (_, 0) => continue,
                (SymbolKind::Tls, bytes) => (thread_start, bytes, Space::Lds),
                (SymbolKind::Data, bytes) => (image.start, bytes, Space::Global),
                _ => continue,
            };
            all.push(Region { name, start: start + symbol.address(), bytes, space: is_users.then_some(space) });
        }
        all.sort_by_key(|region| region.start);
        all.dedup_by_key(|region| region.start);
        let image_bytes = file.segments().map(|segment| segment.address() + segment.size()).max()?;
        Some(Regions { all, image: image.start..image.start + image_bytes })
    }

    #[inline]
    pub fn find(&self, address: u64, bytes: u64) -> Found {
        let end = address.saturating_add(bytes);
        let next = self.all.partition_point(|region| region.start <= address);
        match next.checked_sub(1) {
            Some(index) if end <= self.all[index].end() && self.all[index].space.is_some() => Found::Inside(index),
            Some(index) if end <= self.all[index].end() => Found::NotTheUsers,
            _ if self.image.contains(&address) => Found::NotTheUsers,
            _ => self.nearest(address, end),
        }
    }

    fn nearest(&self, start: u64, end: u64) -> Found {
        let distance = |region: &Region| end.saturating_sub(region.end()).max(region.start.saturating_sub(start));
        let users = self.all.iter().enumerate().filter(|(_, region)| region.space.is_some());
        match users.map(|(index, region)| (distance(region), index)).min() {
            Some((distance, nearest)) => Found::Outside { nearest, distance },
            None => Found::NotTheUsers,
        }
    }
}
