//! Callers' arrays, each of which goes to a worker once, however many programs have it.

use crate::error::{Result, input};
use crate::timing::local::Executable;
use crate::workload::HostArray;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// An array's address in the parent.
pub(super) type ArrayId = usize;

/// An executable whose arrays the worker has already.
#[derive(Serialize, Deserialize)]
pub(super) struct Parcel {
    executable: Executable,
    /// Each with the index of its buffer.
    arrays: Vec<(usize, ArrayId)>,
    /// All that a later program may still have.
    in_use: Vec<ArrayId>,
}

/// What the parent knows a worker to have. A weak pointer keeps an address from being used again.
#[derive(Default)]
pub(super) struct SentArrays(HashMap<ArrayId, Weak<HostArray>>);

impl SentArrays {
    /// Also gives the arrays that must be sent before it.
    pub fn pack(&mut self, mut executable: Executable) -> (Parcel, Vec<(ArrayId, Arc<HostArray>)>) {
        self.0.retain(|_, array| array.strong_count() > 0);
        let mut arrays = Vec::new();
        let mut unsent = Vec::new();
        for (index, array) in Arc::make_mut(&mut executable.program).take_arrays() {
            let id = Arc::as_ptr(&array) as ArrayId;
            arrays.push((index, id));
            if self.0.insert(id, Arc::downgrade(&array)).is_none() {
                unsent.push((id, array));
            }
        }
        (Parcel { executable, arrays, in_use: self.0.keys().copied().collect() }, unsent)
    }
}

#[derive(Default)]
pub(super) struct ReceivedArrays(HashMap<ArrayId, Arc<HostArray>>);

impl ReceivedArrays {
    pub fn add(&mut self, id: ArrayId, bytes: Vec<u8>) {
        self.0.insert(id, HostArray::new(bytes));
    }

    pub fn unpack(&mut self, Parcel { mut executable, arrays, in_use }: Parcel) -> Result<Executable> {
        self.0 = in_use.iter().filter_map(|id| self.0.remove_entry(id)).collect();
        for (index, id) in arrays {
            let array = self.0.get(&id).ok_or_else(|| input!("the worker was not sent one of the arrays"))?;
            Arc::make_mut(&mut executable.program).put_array(index, array.clone());
        }
        Ok(executable)
    }
}
