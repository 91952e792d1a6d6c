use super::Context;
use super::records::{MOST_RECORDS, Record};
use crate::error::{Error, Result};
use std::thread;

/// The runtime makes records while this lives, and at no other time.
pub struct Recorder(Context);

impl Recorder {
    pub fn start(ctx: &Context) -> Result<Self> {
        let sink = ctx.backend().sink();
        let reader = thread::current().id();
        super::waiting::wait(&|| sink.open(reader), None)?;
        ctx.backend().start_recording().inspect_err(|_| sink.close())?;
        Ok(Recorder(ctx.clone()))
    }

    /// Adds those that have come. Some come only after a wait for the device, or a little later.
    pub fn take(&self, records: &mut Vec<Record>) -> Result<()> {
        self.0.backend().flush_records()?;
        self.0.backend().sink().move_into(records);
        if records.len() > MOST_RECORDS {
            return Err(Error::Input(format!("the dispatch clock holds at most {MOST_RECORDS} launches; time fewer")));
        }
        Ok(())
    }

    pub fn discard(&self) {
        self.0.backend().sink().move_into(&mut Vec::new());
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.0.backend().stop_recording();
        self.0.backend().sink().close();
    }
}
