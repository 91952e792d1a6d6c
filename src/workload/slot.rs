//! A program's buffer on the device, with the means to put it back as it started.

use super::buffer_spec::Contents;
use super::file_ranges::read_in_pieces;
use super::generate::{check_room, filling, setting, vary};
use super::relocation::Relocation;
use super::view::View;
use super::{BufferSpec, Op};
use crate::device::{Buffer, Context, Launch};
use crate::error::{Error, Result};
use crate::tensor::{DType, Fill, Shape};
use std::cell::{Cell, OnceCell};
use std::collections::HashMap;
use std::rc::Rc;

thread_local! {
    /// The runs of all programs that may share a slot with another, which are those of one thread.
    pub(super) static RUNS: Cell<u64> = const { Cell::new(0) };
}

/// The one owner of a buffer's contents, however many workloads share it.
pub(crate) struct Slot {
    pub buffer: Buffer,
    pub spec: BufferSpec,
    /// Whether a workload has changed it since it was filled.
    pub dirty: Cell<bool>,
    /// Of its first contents, once a run has needed it.
    pub checksum: OnceCell<u64>,
    /// The same for a sample of its elements.
    pub sample_checksum: OnceCell<u64>,
    /// The count of [`RUNS`] when it was last seen to have its first contents.
    unchanged_at: Cell<Option<u64>>,
    /// The first contents of memory that is not hiptime's own: a caller's buffer, or a variable.
    saved: OnceCell<Saved>,
    /// For contents from the host it needs a copy on the device, so it is made once they turn out to need restoring.
    refill: OnceCell<Refill>,
    relocation: Relocation,
    /// What it was made with.
    first_draw: Draw,
    latest_draw: Cell<Draw>,
}

/// How a buffer is filled for one run.
#[derive(Clone, Copy)]
pub(crate) struct Draw {
    pub seed: u64,
    /// It takes the place of the buffer's own fill.
    pub range: Option<Fill>,
    /// Whether values that no seed would change are each shrunk by a random factor.
    pub varies: bool,
}

impl Draw {
    pub fn of_seed(seed: u64) -> Self {
        Draw { seed, range: None, varies: false }
    }
}

enum Saved {
    OnDevice(Buffer),
    /// The elements, where the device has no room for them.
    OnHost(Vec<u8>),
}

enum Refill {
    Launches(Vec<Launch>),
    Copy(Buffer),
}

impl Slot {
    pub fn new(ctx: &Context, spec: &BufferSpec, seed: u64) -> Result<Self> {
        let buffer = match spec.contents {
            // SAFETY: `BufferSpec::adopt` has the same conditions.
            Contents::Adopted(address) => unsafe { Buffer::adopt(ctx, address, &spec.shape) },
            _ => Buffer::new(ctx, &spec.shape)?,
        };
        Self::on(ctx, buffer, spec, seed, Relocation::default())
    }

    pub(super) fn on(
        ctx: &Context,
        buffer: Buffer,
        spec: &BufferSpec,
        seed: u64,
        relocation: Relocation,
    ) -> Result<Self> {
        buffer.set_guards(ctx)?;
        let mut slot = Slot {
            buffer,
            spec: spec.clone(),
            dirty: Cell::new(false),
            checksum: OnceCell::new(),
            sample_checksum: OnceCell::new(),
            unchanged_at: Cell::new(None),
            saved: OnceCell::new(),
            refill: OnceCell::new(),
            relocation,
            first_draw: Draw::of_seed(seed),
            latest_draw: Draw::of_seed(seed).into(),
        };
        match spec.contents {
            Contents::Fill(fill) => {
                slot.refill = Refill::Launches(vec![filling(ctx, &slot.buffer, fill, seed)?]).into()
            }
            Contents::Marker => slot.refill = Refill::Launches(slot.setting(ctx, slot.marker())?).into(),
            _ => slot.upload_to(ctx, &slot.buffer)?,
        }
        if slot.refill.get().is_some() {
            slot.restore(ctx)?;
        } else if spec.resets {
            slot.prepare_to_restore(ctx)?;
        }
        Ok(slot)
    }

    /// A module's variable, which is put back to what it holds now. A run may leave anything in it.
    pub(super) fn of_variable(ctx: &Context, variable: Buffer) -> Result<Self> {
        // SAFETY: the buffer keeps its module loaded.
        let spec = unsafe { BufferSpec::adopt(variable.shape().clone(), variable.address()) }.scratch();
        let copy = Buffer::new(ctx, variable.shape())?;
        // The runtime's own copies refuse an address that it does not know, as that of a static variable is.
        Op::COPY.bind(ctx, &[&variable], &copy)?.iter().try_for_each(|launch| launch.queue(ctx))?;
        let slot = Self::on(ctx, variable, &spec, 0, Relocation::default())?;
        slot.saved.get_or_init(|| Saved::OnDevice(copy));
        Ok(slot)
    }

    fn save(&self, ctx: &Context) -> Result<()> {
        // The workload needs the rest, and a caller's allocator may want more.
        let has_room = self.spec.shape.storage_bytes() <= ctx.free_memory()? / 2;
        let saved = if has_room {
            Saved::OnDevice(self.buffer.duplicate(ctx)?)
        } else {
            Saved::OnHost(self.buffer.to_bytes(ctx)?)
        };
        self.saved.get_or_init(|| saved);
        Ok(())
    }

    /// Whether it is a caller's output with values in it, which may be an earlier run's right ones.
    pub fn is_used_output(&self, ctx: &Context) -> Result<bool> {
        let has_values = |elements: &[u8]| elements.iter().any(|&byte| byte != 0);
        match self.saved.get() {
            Some(Saved::OnDevice(copy)) if self.spec.is_output => Ok(has_values(&copy.to_bytes(ctx)?)),
            Some(Saved::OnHost(elements)) if self.spec.is_output => Ok(has_values(elements)),
            _ => Ok(false),
        }
    }

    fn upload_to(&self, ctx: &Context, buffer: &Buffer) -> Result<()> {
        match &self.spec.contents {
            Contents::Bytes(array) if self.relocation.is_empty() => buffer.write(ctx, array.bytes()),
            Contents::Bytes(array) => buffer.write(ctx, &self.relocation.to_device(array.bytes().into())),
            Contents::Formula(text) => {
                let shape = &self.spec.shape;
                buffer.write(ctx, &super::formula_fill::elements(text, shape.dtype(), shape.storage_elements())?)
            }
            Contents::Ranges(path, ranges) => read_in_pieces(path, ranges, |byte_offset, piece| {
                View { byte_offset, shape: Shape::new(DType::U8, &[piece.len() as u64])? }.of(buffer)?.write(ctx, piece)
            }),
            Contents::File(_) | Contents::Member(..) => {
                buffer.write(ctx, &self.relocation.to_device(self.spec.read_file()?))
            }
            _ => Ok(()),
        }
    }

    /// Its contents as they are to be checked or saved: pointers have the addresses that the program gives.
    pub fn comparable(&self, ctx: &Context) -> Result<Buffer> {
        if self.relocation.is_empty() {
            return Ok(self.buffer.clone());
        }
        Buffer::from_bytes(ctx, &self.spec.shape, &self.relocation.to_written(self.buffer.to_bytes(ctx)?))
    }

    /// Whether nothing has run since [`Slot::note_unchanged`]. A caller may write to its own buffer at any time.
    pub fn is_surely_unchanged(&self) -> bool {
        self.unchanged_at.get() == Some(RUNS.get()) && !self.is_adopted()
    }

    pub fn note_unchanged(&self) {
        self.unchanged_at.set(Some(RUNS.get()));
    }

    pub fn is_adopted(&self) -> bool {
        self.spec.is_adopted()
    }

    /// False for a caller's buffer that no kernel can reach, and for a caller's output that is only measured on.
    pub fn can_restore(&self) -> bool {
        !self.is_adopted() || self.saved.get().is_some()
    }

    pub fn starts_as_marker(&self) -> bool {
        self.spec.contents == Contents::Marker
    }

    pub fn marker(&self) -> u64 {
        self.spec.shape.dtype().markers()[0]
    }

    /// The gaps between the elements of a caller's buffer belong to something else, so only the elements are written.
    fn copying(&self, ctx: &Context, dims: &[u64], elements: &[u8]) -> Result<Vec<Launch>> {
        let source = Buffer::from_bytes(ctx, &Shape::new(self.spec.shape.dtype(), dims)?, elements)?;
        Op::COPY.bind(ctx, &[&source], &self.buffer)
    }

    fn setting(&self, ctx: &Context, bits: u64) -> Result<Vec<Launch>> {
        if self.is_adopted() {
            return self.copying(ctx, &[], &bits.to_le_bytes()[..self.spec.shape.dtype().size()]);
        }
        Ok(vec![setting(ctx, &self.buffer, bits)?])
    }

    /// Gives every element the same bits.
    pub fn set_all(&self, ctx: &Context, bits: u64) -> Result<()> {
        self.unchanged_at.set(None);
        self.setting(ctx, bits)?.iter().try_for_each(|launch| launch.queue(ctx))
    }

    /// Does the slow part of restoring, so that [`Slot::restore`] only queues work.
    pub fn prepare_to_restore(&self, ctx: &Context) -> Result<()> {
        if self.refill.get().is_none() && self.can_restore() {
            let refill = match self.saved.get() {
                Some(Saved::OnDevice(copy)) => Refill::Launches(Op::COPY.bind(ctx, &[copy], &self.buffer)?),
                Some(Saved::OnHost(elements)) => {
                    Refill::Launches(self.copying(ctx, self.spec.shape.dims(), elements)?)
                }
                None => {
                    let copy = Buffer::new(ctx, &self.spec.shape)?;
                    self.upload_to(ctx, &copy)?;
                    Refill::Copy(copy)
                }
            };
            self.refill.get_or_init(|| refill);
        }
        Ok(())
    }

    pub fn restore(&self, ctx: &Context) -> Result<()> {
        self.prepare_to_restore(ctx)?;
        self.dirty.set(false);
        self.latest_draw.set(self.first_draw);
        match self.refill.get() {
            Some(Refill::Launches(launches)) => launches.iter().try_for_each(|launch| launch.queue(ctx)),
            Some(Refill::Copy(copy)) => self.buffer.copy_from(ctx, copy),
            None => Ok(()),
        }
    }

    /// Queues a refill.
    pub fn redraw(&self, ctx: &Context, draw: Draw) -> Result<()> {
        self.unchanged_at.set(None);
        if !self.draw_at_random(ctx, &self.buffer, draw)? {
            self.restore(ctx)?;
            self.vary(ctx, &self.buffer, draw)?;
        }
        self.latest_draw.set(draw);
        self.dirty.set(true);
        Ok(())
    }

    /// False if neither the draw nor the buffer has a random fill.
    fn draw_at_random(&self, ctx: &Context, buffer: &Buffer, draw: Draw) -> Result<bool> {
        let Contents::Fill(own) = self.spec.contents else { return Ok(false) };
        let fill = draw.range.filter(|range| range.check(self.spec.shape.dtype()).is_ok()).unwrap_or(own);
        if fill.is_seeded() {
            filling(ctx, buffer, fill, draw.seed)?.queue(ctx)?;
        }
        Ok(fill.is_seeded())
    }

    fn vary(&self, ctx: &Context, buffer: &Buffer, draw: Draw) -> Result<()> {
        if draw.varies && self.relocation.is_empty() { vary(ctx, buffer, draw.seed) } else { Ok(()) }
    }

    /// A copy of what it held before the latest run. `None` if that had no values that an output could be mistaken for,
    /// or is not known.
    pub fn first_contents(&self, ctx: &Context) -> Result<Option<Buffer>> {
        if self.starts_as_marker() || self.spec.starts_as_zeros() || self.is_adopted() {
            return Ok(None);
        }
        let draw = self.latest_draw.get();
        let copy = Buffer::new(ctx, &self.spec.shape)?;
        if !self.draw_at_random(ctx, &copy, draw)? {
            match self.spec.contents {
                Contents::Fill(fill) => filling(ctx, &copy, fill, draw.seed)?.queue(ctx)?,
                _ => self.upload_to(ctx, &copy)?,
            }
            self.vary(ctx, &copy, draw)?;
        }
        Ok(Some(copy))
    }

    /// Fails if a kernel wrote just outside the buffer.
    pub fn check_guards(&self, ctx: &Context, name: &str, past_the_end: bool, hint: impl Fn() -> String) -> Result<()> {
        let Some(index) = self.buffer.stray_write(ctx, past_the_end)? else { return Ok(()) };
        self.buffer.set_guards(ctx)?;
        let side = if past_the_end { "past the end" } else { "before the start" };
        Err(Error::Fault(format!(
            "a kernel wrote {side} of the buffer `{name}` ({}), at element {index}; check its bounds test, the grid and the size arguments{}",
            self.spec.shape,
            hint()
        )))
    }
}

/// Lets programs that have the same buffer share it: inputs are generated once, and candidates run on the same memory.
#[derive(Default)]
pub(crate) struct Slots {
    by_seed: HashMap<u64, Vec<Rc<Slot>>>,
    /// Callers' buffers that have to be put back.
    borrowed: Vec<Rc<Slot>>,
    /// Whether all of callers' buffers are restored like any other, their outputs too.
    pub restores_outputs: bool,
}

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
            |(spec, seed): (&BufferSpec, u64)| self.by_seed.get(&seed)?.iter().find(|slot| slot.spec == *spec).cloned();
        let found: Vec<_> = seeded.clone().map(find).collect();
        self.by_seed.values_mut().for_each(|slots| slots.retain(|slot| Rc::strong_count(slot) > 1));

        let missing = seeded.clone().zip(&found).filter(|(_, found)| found.is_none()).map(|((spec, _), _)| spec);
        check_room(ctx, missing.filter(|spec| !spec.is_adopted()).map(BufferSpec::shape))?;
        seeded.zip(found).map(|((spec, seed), found)| found.map_or_else(|| self.make(ctx, spec, seed), Ok)).collect()
    }

    fn make(&mut self, ctx: &Context, spec: &BufferSpec, seed: u64) -> Result<Rc<Slot>> {
        let slot = Rc::new(Slot::new(ctx, spec, seed)?);
        self.by_seed.entry(seed).or_default().push(slot.clone());
        Ok(slot)
    }

    /// Saves a caller's buffer, if it will have to be put back.
    pub(super) fn borrow_if_adopted(&mut self, ctx: &Context, slot: &Rc<Slot>, may_be_written: bool) -> Result<()> {
        let has_to_come_back = self.restores_outputs || slot.spec.resets || (may_be_written && !slot.spec.is_output);
        if has_to_come_back && !slot.can_restore() {
            // It may be another view of memory that a run has changed.
            self.give_back(ctx)?;
            slot.save(ctx)?;
            self.borrowed.push(slot.clone());
        }
        Ok(())
    }

    /// Puts callers' buffers back as they were lent.
    pub fn give_back(&self, ctx: &Context) -> Result<()> {
        let lent = self.borrowed.iter().filter(|slot| self.restores_outputs || !slot.spec.is_output);
        // Changes to an expendable one are not always looked for.
        let mut changed = lent.filter(|slot| slot.dirty.get() || slot.spec.is_expendable());
        changed.try_for_each(|slot| slot.restore(ctx).and_then(|()| ctx.synchronize()))
    }

    /// Gives callers' buffers back for good, with the outputs among `slots` as they are now.
    pub fn give_back_with_outputs(&mut self, ctx: &Context, slots: &[Rc<Slot>]) -> Result<()> {
        // An output may share memory with an input, so it is read first and written last.
        let mut writes = Vec::new();
        for slot in slots.iter().filter(|slot| slot.spec.is_output && slot.saved.get().is_some()) {
            writes.extend(slot.copying(ctx, slot.spec.shape.dims(), &slot.buffer.to_bytes(ctx)?)?);
        }
        self.give_back(ctx)?;
        self.borrowed.clear();
        writes.iter().try_for_each(|launch| launch.queue(ctx))?;
        ctx.synchronize()
    }
}
