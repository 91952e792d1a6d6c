//! A program's buffer on the device, with the means to put it back as it started.

use super::argument::Contents;
use super::generate::{check_room, filling, setting};
use super::{BufferSpec, examine};
use crate::device::{Buffer, Context, Launch};
use crate::error::{Error, Result, require};
use crate::tensor::npy;
use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::rc::Rc;

pub(crate) struct Slot {
    pub buffer: Buffer,
    pub spec: BufferSpec,
    /// Whether a workload has changed it since it was filled.
    pub dirty: Cell<bool>,
    fill: Option<Launch>,
    /// For contents from the host: a copy on the device, made once they turn out to need restoring.
    pristine: OnceCell<Buffer>,
    first_checksum: OnceCell<u64>,
}

impl Slot {
    pub fn new(ctx: &Context, spec: &BufferSpec, seed: u64) -> Result<Self> {
        let buffer = match spec.contents {
            // SAFETY: `BufferSpec::adopt` has the same conditions.
            Contents::Adopted(address) => unsafe { Buffer::adopt(ctx, address, &spec.shape) },
            _ => Buffer::new(ctx, &spec.shape)?,
        };
        buffer.set_guards(ctx)?;
        let fill = match spec.contents {
            Contents::Fill(fill) => Some(filling(ctx, &buffer, fill, seed)?),
            Contents::Marker => Some(setting(ctx, &buffer, spec.shape.dtype().markers()[0])?),
            _ => None,
        };
        let slot = Slot {
            buffer,
            spec: spec.clone(),
            dirty: false.into(),
            fill,
            pristine: OnceCell::new(),
            first_checksum: OnceCell::new(),
        };
        match &slot.fill {
            Some(fill) => fill.queue(ctx)?,
            None => slot.upload_to(ctx, &slot.buffer)?,
        }
        if spec.resets {
            slot.prepare_to_restore(ctx)?;
        }
        Ok(slot)
    }

    fn upload_to(&self, ctx: &Context, buffer: &Buffer) -> Result<()> {
        match &self.spec.contents {
            Contents::Bytes(bytes) => buffer.write(ctx, bytes),
            Contents::File(path) => {
                let reader = npy::Reader::open(path)?;
                require!(
                    reader.shape() == self.spec.shape,
                    "{} has changed since the program was read",
                    path.display()
                );
                buffer.write(ctx, &reader.read()?)
            }
            _ => Ok(()),
        }
    }

    pub fn is_adopted(&self) -> bool {
        matches!(self.spec.contents, Contents::Adopted(_))
    }

    pub fn starts_as_marker(&self) -> bool {
        self.spec.contents == Contents::Marker
    }

    /// Does the slow part of restoring, so that [`Slot::restore`] only queues work.
    pub fn prepare_to_restore(&self, ctx: &Context) -> Result<()> {
        if self.fill.is_none() && !self.is_adopted() && self.pristine.get().is_none() {
            let copy = Buffer::new(ctx, &self.spec.shape)?;
            self.upload_to(ctx, &copy)?;
            self.pristine.get_or_init(|| copy);
        }
        Ok(())
    }

    pub fn restore(&self, ctx: &Context) -> Result<()> {
        self.prepare_to_restore(ctx)?;
        self.dirty.set(false);
        match (&self.fill, self.pristine.get()) {
            (Some(fill), _) => fill.queue(ctx),
            (_, Some(pristine)) => self.buffer.copy_from(ctx, pristine),
            _ => Ok(()),
        }
    }

    /// Sets an output to the second marker.
    pub fn mark_differently(&self, ctx: &Context) -> Result<()> {
        setting(ctx, &self.buffer, self.spec.shape.dtype().markers()[1])?.queue(ctx)
    }

    /// Whether it differs from what it was when this was first asked, which must be before any run.
    pub fn has_changed(&self, ctx: &Context) -> Result<bool> {
        let now = examine::checksum(ctx, &self.buffer)?;
        Ok(*self.first_checksum.get_or_init(|| now) != now)
    }

    pub fn remember_checksum(&self, ctx: &Context) -> Result<()> {
        if self.first_checksum.get().is_none() { self.has_changed(ctx).map(drop) } else { Ok(()) }
    }

    /// Fails if a kernel wrote just outside the buffer.
    pub fn check_guards(&self, ctx: &Context, name: &str, past_the_end: bool) -> Result<()> {
        let Some(index) = self.buffer.stray_write(ctx, past_the_end)? else { return Ok(()) };
        self.buffer.set_guards(ctx)?;
        let side = if past_the_end { "past the end" } else { "before the start" };
        Err(Error::Fault(format!(
            "a kernel wrote {side} of the buffer `{name}` ({}), at element {index}; check its bounds test, the grid and the size arguments",
            self.spec.shape
        )))
    }
}

/// Lets programs that have the same buffer share it: inputs are generated once, and rivals run on the same memory.
#[derive(Default)]
pub(crate) struct Slots(HashMap<u64, Vec<Rc<Slot>>>);

impl Slots {
    /// A slot for each spec, the i-th from the seed `seed + i`. Those that no one else uses any more are freed first.
    pub fn get<'a>(
        &mut self,
        ctx: &Context,
        specs: impl Iterator<Item = &'a BufferSpec> + Clone,
        seed: u64,
    ) -> Result<Vec<Rc<Slot>>> {
        let seeded = specs.enumerate().map(|(place, spec)| (spec, seed.wrapping_add(place as u64)));
        let find =
            |(spec, seed): (&BufferSpec, u64)| self.0.get(&seed)?.iter().find(|slot| slot.spec == *spec).cloned();
        let found: Vec<_> = seeded.clone().map(find).collect();
        self.0.values_mut().for_each(|slots| slots.retain(|slot| Rc::strong_count(slot) > 1));

        let missing = seeded.clone().zip(&found).filter(|(_, found)| found.is_none()).map(|((spec, _), _)| spec);
        check_room(ctx, missing.filter(|spec| !matches!(spec.contents, Contents::Adopted(_))).map(BufferSpec::shape))?;
        let make = |((spec, seed), found): ((&BufferSpec, u64), Option<Rc<Slot>>)| match found {
            Some(slot) => Ok(slot),
            None => Slot::new(ctx, spec, seed)
                .map(Rc::new)
                .inspect(|slot| self.0.entry(seed).or_default().push(slot.clone())),
        };
        seeded.zip(found).map(make).collect()
    }
}
