//! The winners of other problems and other devices, which a model tries first.

use crate::results::{DeviceInfo, Params, Winner};

/// More would only crowd out the model's own choices.
const MOST_STARTS: usize = 6;

/// Another model of GPU is taken to be as far off as a size that is four times as large.
const TO_ANOTHER_DEVICE: f64 = 2.0;

#[derive(Default)]
pub(super) struct Starts {
    pub winners: Vec<Winner>,
    /// The one that is to be tuned.
    pub problem: Params,
}

impl Starts {
    /// The nearest first.
    pub fn on(&self, device: &DeviceInfo) -> Vec<Params> {
        let distance = |winner: &Winner| {
            let to_device = if winner.device.may_be_same_model(device) { 0.0 } else { TO_ANOTHER_DEVICE };
            winner.distance_to(&self.problem).unwrap_or(f64::INFINITY) + to_device
        };
        let mut ranked = Vec::from_iter(self.winners.iter().map(|winner| (distance(winner), &winner.params)));
        ranked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let mut starts = Vec::new();
        for (_, params) in ranked {
            if starts.len() < MOST_STARTS && !starts.contains(params) {
                starts.push(params.clone());
            }
        }
        starts
    }
}
