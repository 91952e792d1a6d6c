use super::gate::Gate;
use super::workload::LoadedWorkload;
use super::{Heartbeat, cold};
use crate::device::{Context, Event, Launch};
use crate::error::Result;
use crate::timing::Control;
use std::sync::Arc;

/// What sampling needs, made once and outside every timed span.
pub(super) struct TimingResources {
    pub ctx: Context,
    pub heartbeat: Arc<Heartbeat>,
    pub events: Vec<[Event; 2]>,
    pub gate: Option<Gate>,
    pub flush: Option<Launch>,
    pub invalidation: Option<Launch>,
    /// Whether the runtime's records have been held against events.
    pub trusts_records: bool,
    /// Stops a sustained load, which is one long request.
    pub control: Control,
}

impl TimingResources {
    pub fn reserve_events(&mut self, pairs: usize) -> Result<()> {
        while self.events.len() < pairs {
            self.events.push([Event::new(&self.ctx)?, Event::new(&self.ctx)?]);
        }
        Ok(())
    }

    /// Sets up for cold or warm runs, and says whether each run needs a flush.
    pub fn arrange_cache(&mut self, workload: &mut LoadedWorkload, is_cold: bool) -> Result<bool> {
        let may_rotate = is_cold && !workload.is_racing;
        let rotates = cold::arrange_copies(&self.ctx, workload, may_rotate)?;
        let flushes = is_cold && !rotates;
        if flushes {
            self.prepare_flush()?;
        }
        Ok(flushes)
    }

    /// Says whether the device has a way to empty its instruction cache.
    pub fn prepare_invalidation(&mut self) -> Result<bool> {
        if self.invalidation.is_none() && self.ctx.capabilities().invalidates_instructions {
            self.invalidation = Some(cold::invalidation(&self.ctx)?);
        }
        Ok(self.invalidation.is_some())
    }

    pub fn prepare_flush(&mut self) -> Result<()> {
        if self.flush.is_none() {
            self.flush = Some(cold::flush(&self.ctx)?);
        }
        Ok(())
    }
}
