use super::Context;
use crate::error::{Error, Result, require};
use crate::tensor::{DType, Shape, as_bytes};
use crate::text::size;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

/// The bytes kept on each side of a buffer to catch stray writes. A multiple of any alignment that kernels assume.
pub const GUARD_BYTES: u64 = 1024;

/// Device memory with a shape. Clones share the memory, which is freed with the last of them.
#[derive(Clone)]
pub struct Buffer {
    pub(super) address: u64,
    pub(super) identity: usize,
    shape: Shape,
    has_guards: bool,
    _owner: Arc<dyn Send + Sync>,
}

impl Buffer {
    /// Allocates a buffer and leaves it unfilled. `hiptime::generate_arguments` does both.
    pub fn new(ctx: &Context, shape: &Shape) -> Result<Self> {
        let memory = ctx.backend().allocate(Self::footprint(shape)).map_err(|error| match error {
            // With memory to spare, the cause is a limit, and only the back end's words can tell which.
            Error::OutOfMemory(cause) if ctx.free_memory().is_ok_and(|free| free / 2 > shape.storage_bytes()) => {
                Error::OutOfMemory(format!(
                    "not enough memory for {shape}, which takes {}: {cause}",
                    size(shape.storage_bytes())
                ))
            }
            Error::OutOfMemory(_) => Self::no_room(ctx, &shape.to_string(), shape.storage_bytes()),
            other => other,
        })?;
        let address = memory.raw as u64 + GUARD_BYTES;
        Ok(Buffer { has_guards: true, ..Buffer::kept_by(ctx, address, shape, Arc::new(memory)) })
    }

    /// Allocates a buffer and copies `bytes`, its whole storage, into it.
    pub fn from_bytes(ctx: &Context, shape: &Shape, bytes: &[u8]) -> Result<Self> {
        let buffer = Buffer::new(ctx, shape)?;
        buffer.write(ctx, bytes)?;
        Ok(buffer)
    }

    /// Wraps the caller's device memory, which is never freed here.
    ///
    /// # Safety
    /// `address` is on this device, with `shape.storage_bytes()` behind it for as long as the buffer is used.
    pub unsafe fn adopt(ctx: &Context, address: u64, shape: &Shape) -> Self {
        Buffer::kept_by(ctx, address, shape, Arc::new(()))
    }

    pub(super) fn kept_by(ctx: &Context, address: u64, shape: &Shape, owner: Arc<dyn Send + Sync>) -> Self {
        Buffer { address, identity: ctx.identity(), shape: shape.clone(), has_guards: false, _owner: owner }
    }

    /// Its type, dimensions and strides.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The device address of its first element.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// For a buffer whose address goes to a kernel inside another argument, where a launch does not look.
    #[doc(hidden)]
    pub fn address_on(&self, ctx: &Context) -> Result<u64> {
        ctx.check_owns(self.identity, "buffer").map(|()| self.address)
    }

    /// Replaces the whole storage, after the work queued on the stream.
    pub fn write(&self, ctx: &Context, bytes: &[u8]) -> Result<()> {
        ctx.check_owns(self.identity, "buffer")?;
        let needed = self.shape.storage_bytes();
        require!(bytes.len() as u64 == needed, "{} holds {needed} bytes, and {} were given", self.shape, bytes.len());
        // SAFETY: the length is the storage's.
        unsafe { ctx.backend().upload(&ctx.stream, self.address, bytes) }
    }

    /// Waits for the stream, and gives the elements in row-major order, whatever the strides.
    pub fn to_bytes(&self, ctx: &Context) -> Result<Vec<u8>> {
        ctx.check_owns(self.identity, "buffer")?;
        let mut storage = Vec::new();
        let length = self.shape.storage_bytes() as usize;
        let no_room = |_| Error::OutOfMemory(format!("the host has too little memory for a copy of {}", self.shape));
        storage.try_reserve_exact(length).map_err(no_room)?;
        storage.resize(length, 0);
        // SAFETY: the length is the storage's.
        unsafe { ctx.backend().download(&ctx.stream, &mut storage, self.address) }?;
        self.shape.gather(storage)
    }

    /// Like [`Buffer::to_bytes`], with each element converted.
    pub fn to_f64(&self, ctx: &Context) -> Result<Vec<f64>> {
        let dtype = self.shape.dtype();
        Ok(dtype.elements(&self.to_bytes(ctx)?).map(|bits| dtype.decode(bits)).collect())
    }

    /// The bits of the element at a row-major index.
    #[doc(hidden)]
    pub fn element(&self, ctx: &Context, mut index: u64) -> Result<u64> {
        let dtype = self.shape.dtype();
        let mut offset = 0;
        for (dim, stride) in self.shape.dims().iter().zip(self.shape.strides()).rev() {
            offset += index % dim * stride;
            index /= dim;
        }
        let mut bytes = [0; 8];
        // SAFETY: every coordinate is inside its dimension.
        unsafe {
            ctx.backend().download(&ctx.stream, &mut bytes[..dtype.size()], self.address + offset * dtype.size() as u64)
        }?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// `length` elements of a dense buffer, from `start` on.
    #[doc(hidden)]
    pub fn part(&self, start: u64, length: u64) -> Result<Self> {
        self.view(start, Shape::new(self.shape.dtype(), &[length])?)
    }

    /// The same memory from the element `start` on, in another shape of the same type.
    #[doc(hidden)]
    pub fn view(&self, start: u64, shape: Shape) -> Result<Self> {
        let end = start + shape.storage_elements();
        require!(end <= self.shape.storage_elements(), "{} has no element {end}", self.shape);
        let address = self.address + start * shape.dtype().size() as u64;
        Ok(Buffer { address, shape, has_guards: false, ..self.clone() })
    }

    /// The start of the same memory, in a shape of any type that fits.
    #[doc(hidden)]
    pub fn retyped(&self, shape: &Shape) -> Self {
        assert!(shape.storage_bytes() <= self.shape.storage_bytes());
        Buffer { shape: shape.clone(), has_guards: false, ..self.clone() }
    }

    #[doc(hidden)]
    pub fn from_words(ctx: &Context, words: &[u64]) -> Result<Self> {
        Buffer::from_bytes(ctx, &Shape::new(DType::U64, &[words.len() as u64])?, &as_bytes(words))
    }

    #[doc(hidden)]
    pub fn duplicate(&self, ctx: &Context) -> Result<Self> {
        let copy = Buffer::new(ctx, &self.shape)?;
        copy.copy_from(ctx, self).map(|()| copy)
    }

    /// Queues a copy of the whole of `source` to the start of this buffer.
    #[doc(hidden)]
    pub fn copy_from(&self, ctx: &Context, source: &Buffer) -> Result<()> {
        let bytes = source.shape.storage_bytes();
        require!(bytes <= self.shape.storage_bytes(), "{} does not fit in {}", source.shape, self.shape);
        // SAFETY: both hold that many bytes.
        unsafe { ctx.backend().copy(&ctx.stream, self.address, source.address, bytes) }
    }

    /// Words that the host and the device both see at once: a buffer for the device, and the same for the host.
    #[doc(hidden)]
    pub fn shared_words(ctx: &Context) -> Result<SharedWords> {
        let (memory, host) = ctx.backend().allocate_shared()?;
        let shape = Shape::new(DType::U32, &[2])?;
        Ok(SharedWords { buffer: Buffer::kept_by(ctx, memory.raw as u64, &shape, Arc::new(memory)), host })
    }

    /// The device memory that a buffer of this shape takes.
    #[doc(hidden)]
    pub fn footprint(shape: &Shape) -> u64 {
        shape.storage_bytes() + 2 * GUARD_BYTES
    }

    #[doc(hidden)]
    pub fn no_room(ctx: &Context, what: &str, bytes: u64) -> Error {
        let free = ctx.free_memory().map_or_else(|_| "too little".into(), size);
        Error::OutOfMemory(format!(
            "not enough memory for {what}: it takes {}, and {} has {free} free; use smaller shapes",
            size(bytes),
            ctx.info().device()
        ))
    }

    /// Where the band before or after the buffer starts, and what it should hold. An adopted buffer has none.
    fn guard(&self, past_the_end: bool) -> Option<(u64, Vec<u8>)> {
        self.has_guards.then(|| {
            let start =
                if past_the_end { self.address + self.shape.storage_bytes() } else { self.address - GUARD_BYTES };
            // Each band differs, so that copying one over another shows. As floats of any width these bytes are of
            // moderate size, so that adding to them shows too.
            let mut pattern = vec![0; GUARD_BYTES as usize];
            blake3::Hasher::new().update(&start.to_le_bytes()).finalize_xof().fill(&mut pattern);
            (start, pattern.into_iter().map(|random| 0x3d + random % 5).collect())
        })
    }

    #[doc(hidden)]
    pub fn set_guards(&self, ctx: &Context) -> Result<()> {
        let mut guards = [false, true].into_iter().filter_map(|past_the_end| self.guard(past_the_end));
        // SAFETY: the bands are part of the allocation.
        guards.try_for_each(|(start, pattern)| unsafe { ctx.backend().upload(&ctx.stream, start, &pattern) })
    }

    /// Fills the bands with one byte, until [`Buffer::set_guards`].
    #[doc(hidden)]
    pub fn poison_guards(&self, ctx: &Context, byte: u8) -> Result<()> {
        let mut guards = [false, true].into_iter().filter_map(|past_the_end| self.guard(past_the_end));
        // SAFETY: the bands are part of the allocation.
        guards.try_for_each(|(start, _)| unsafe {
            ctx.backend().upload(&ctx.stream, start, &[byte; GUARD_BYTES as usize])
        })
    }

    /// After [`Buffer::set_guards`]: the index of an element outside the buffer that was written, if there is one.
    #[doc(hidden)]
    pub fn stray_write(&self, ctx: &Context, past_the_end: bool) -> Result<Option<i64>> {
        let Some((start, pattern)) = self.guard(past_the_end) else { return Ok(None) };
        let mut found = vec![0; pattern.len()];
        // SAFETY: the band is part of the allocation.
        unsafe { ctx.backend().download(&ctx.stream, &mut found, start) }?;
        let changed = found.iter().zip(&pattern).position(|(found, expected)| found != expected);
        let offset = changed.map(|at| (start + at as u64).wrapping_sub(self.address) as i64);
        Ok(offset.map(|offset| offset.div_euclid(self.shape.dtype().size() as i64)))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Buffer({} at {:#x})", self.shape, self.address)
    }
}

pub struct SharedWords {
    pub buffer: Buffer,
    host: usize,
}

impl SharedWords {
    pub fn on_host(&self) -> &[AtomicU32; 2] {
        // SAFETY: `buffer` keeps the page allocated.
        unsafe { &*(self.host as *const [AtomicU32; 2]) }
    }
}
