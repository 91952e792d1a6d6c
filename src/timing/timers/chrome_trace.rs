//! Spans in the Chrome trace format, which Perfetto reads.

use indexmap::IndexSet;
use serde_json::{Value, json};
use std::thread::ThreadId;

/// One bar of a trace. Its start is counted from when the registry was made.
pub(super) struct TraceSpan {
    pub start_us: f64,
    pub length_us: f64,
}

#[derive(Default)]
pub(super) struct ChromeTrace {
    events: Vec<Value>,
    /// Spans on one track must nest, so each name has its own, and a counter one for each thread.
    tracks: IndexSet<(String, Option<ThreadId>)>,
}

impl ChromeTrace {
    pub fn add(&mut self, name: &str, thread: Option<ThreadId>, kind: &str, span: TraceSpan) {
        let (index, is_new) = self.tracks.insert_full((name.to_owned(), thread));
        let track = index + 1;
        if is_new {
            self.events.push(json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": {"name": name}}));
        }
        self.events.push(json!({
            "ph": "X",
            "name": name,
            "cat": kind,
            "pid": 1,
            "tid": track,
            "ts": span.start_us,
            "dur": span.length_us,
        }));
    }

    pub fn to_json(&self) -> String {
        json!({"traceEvents": self.events, "displayTimeUnit": "ns"}).to_string()
    }
}
