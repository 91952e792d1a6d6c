//! Finds each span's own records among the runtime's.

use crate::device::records::{Record, refusal};
use crate::device::{Context, Launch, LaunchConfig, Recorder};
use crate::error::Result;
use crate::kernels;
use std::time::{Duration, Instant};

const MARK: &str = "hiptime_mark";
/// How long records that are certain to come are waited for, once the device is idle.
const PATIENCE: Duration = Duration::from_secs(2);
/// And those that are only likely to.
const SHORT_PATIENCE: Duration = Duration::from_millis(2);
/// The most marks in one try at getting past a recording's first records.
const MOST_OPENING_MARKS: usize = 1024;

/// How many records the spans hold, all together.
#[derive(Clone, Copy)]
pub(super) enum Expected {
    AtLeast(usize),
    /// A closure may not launch the same each time.
    Probably(usize),
}

impl Expected {
    fn certain(self) -> usize {
        if let Expected::AtLeast(count) = self { count } else { 0 }
    }

    /// Whether to stop waiting for more than `found` records.
    fn is_met(self, found: usize, waited: Duration) -> bool {
        match self {
            Expected::AtLeast(count) => found >= count,
            Expected::Probably(count) => found >= count || waited > SHORT_PATIENCE,
        }
    }
}

/// A span lies between two marks, so whatever hiptime runs before or after it is left out.
pub(super) struct DispatchClock {
    recorder: Recorder,
    ctx: Context,
    mark: Launch,
    /// Those queued since the records were last read.
    marks: usize,
}

impl DispatchClock {
    pub fn start(ctx: &Context) -> Result<Self> {
        let mark =
            kernels::builtin(ctx, "clock.hip", MARK)?.bind(ctx, LaunchConfig::blocks([1], [1]), &[0u32.into()])?;
        let mut clock = DispatchClock { recorder: Recorder::start(ctx)?, ctx: ctx.clone(), mark, marks: 0 };
        clock.pass_impossible_records()?;
        Ok(clock)
    }

    /// The first records may have impossible times. CUPTI spoils one more for each profile that PyTorch has taken.
    fn pass_impossible_records(&mut self) -> Result<()> {
        let mut marks = 2;
        while marks <= MOST_OPENING_MARKS {
            for _ in 0..marks {
                self.mark()?;
            }
            if self.read(Expected::AtLeast(0))?.is_some() {
                return Ok(());
            }
            marks *= 2;
        }
        Err(refusal("the runtime's records have impossible times; measure in a process that no profiler has run in"))
    }

    /// Begins or ends a span, in the stream's order.
    pub fn mark(&mut self) -> Result<()> {
        self.marks += 1;
        self.mark.queue(&self.ctx)
    }

    /// Begins a span on every stream.
    pub fn open_span(&mut self) -> Result<()> {
        self.mark()?;
        self.ctx.synchronize_device()
    }

    /// Keeps memory flat while there is no span.
    pub fn discard_unmarked(&self) {
        if self.marks == 0 {
            self.recorder.discard();
        }
    }

    /// Ends an open span on every stream, and gives each span's records by their begin. `None` if a time is impossible.
    pub fn read(&mut self, expected: Expected) -> Result<Option<Vec<Vec<Record>>>> {
        self.ctx.synchronize_device()?;
        if self.marks % 2 == 1 {
            self.open_span()?;
        }
        let marks = std::mem::take(&mut self.marks);
        let began = Instant::now();
        let mut records = Vec::new();
        loop {
            self.recorder.take(&mut records)?;
            let marked = records.iter().filter(|record| is_mark(record)).count();
            let waited = began.elapsed();
            let mut found = 0;
            if marked >= marks {
                let Some(spans) = between_marks(&records, marks) else { return Ok(None) };
                found = spans.iter().map(Vec::len).sum();
                if expected.is_met(found, waited) {
                    return Ok(Some(spans));
                }
            }
            if waited > PATIENCE {
                let came = marked + found;
                let due = marks + expected.certain();
                return Err(refusal(format_args!(
                    "the runtime gave {came} of {due} records; a profiler may have taken its hook"
                )));
            }
            std::thread::sleep(Duration::from_micros(100).max(waited / 4));
        }
    }
}

fn is_mark(record: &Record) -> bool {
    &*record.name == MARK
}

/// The records of the marks' device between each pair of the last `count` marks.
fn between_marks(records: &[Record], count: usize) -> Option<Vec<Vec<Record>>> {
    let device = records.iter().rfind(|record| is_mark(record))?.device;
    let mut own = Vec::from_iter(records.iter().filter(|record| record.device == device));
    if own.iter().any(|record| record.begin_ns == 0 || record.end_ns < record.begin_ns) {
        return None;
    }
    own.sort_by_key(|record| record.begin_ns);
    let (marks, work): (Vec<_>, Vec<_>) = own.into_iter().partition(|record| is_mark(record));
    let first_after = |mark: &Record| work.partition_point(|record| record.begin_ns <= mark.begin_ns);
    let first_mark = marks.len().checked_sub(count)?;
    let mut spans = Vec::new();
    for pair in marks[first_mark..].chunks_exact(2) {
        let opening = pair[0];
        let closing = pair[1];
        let mut span = Vec::from_iter(work[first_after(opening)..first_after(closing)].iter().copied().cloned());
        for record in &mut span {
            record.begin_no_earlier_than(opening.end_ns);
        }
        spans.push(span);
    }
    Some(spans)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records(all: &[(&str, u32, u64, u64)]) -> Vec<Record> {
        all.iter()
            .map(|&(name, device, begin_ns, end_ns)| Record { name: name.into(), device, begin_ns, end_ns })
            .collect()
    }

    #[test]
    fn a_span_has_only_what_its_device_began_between_its_marks() {
        let all = records(&[
            ("late", 3, 30, 40),
            ("flush", 3, 1, 9),
            (MARK, 3, 10, 11),
            ("early", 3, 12, 20),
            ("elsewhere", 4, 15, 16),
            ("checksum", 3, 52, 60),
            (MARK, 3, 50, 51),
        ]);
        let spans = between_marks(&all, 2).unwrap();
        assert_eq!(Vec::from_iter(spans.iter().flatten().map(|record| &*record.name)), ["early", "late"]);
    }

    #[test]
    fn an_impossible_time_spoils_the_span() {
        for (begin, end) in [(0, 0), (20, 19)] {
            assert!(
                between_marks(&records(&[(MARK, 0, 10, 11), ("k", 0, begin, end), (MARK, 0, 50, 51)]), 2).is_none()
            );
        }
    }
}
