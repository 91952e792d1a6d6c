//! How often a device delays a launch, and so how many slow launches it takes to show that a candidate is slow.

use super::order::{quantile_of_sorted, sorted};

/// The chance that is accepted of dropping the best candidate because all of its launches were delayed.
const ACCEPTED_RISK: f64 = 1e-4;

/// Delays come in bursts, so a run that has seen none may just have been lucky. It is taken to have seen this many.
const UNSEEN_DELAYS: f64 = 8.0;

/// A scheduler's time slice. Delays longer than both this and the kernel are taken to be rarer in proportion.
const USUAL_DELAY_US: f64 = 10_000.0;

/// Ends the tests on a device that delays nearly every launch.
const MOST_MOMENTS: u32 = 12;

/// Tells a delay from ordinary noise.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Noise {
    share: f64,
    event_cost_us: f64,
}

impl Noise {
    /// From one candidate's samples. It goes by their faster half, which delays do not reach.
    pub fn of(times_us: &[f64], event_cost_us: f64) -> Self {
        let sorted = sorted(times_us);
        let [low, middle] = [0.1, 0.5].map(|fraction| quantile_of_sorted(&sorted, fraction));
        let share = if middle > 0.0 { 4.0 * (1.0 - low / middle) } else { 0.0 };
        Noise { share: share.clamp(0.05, 0.25), event_cost_us }
    }

    /// The most that noise adds to a launch of this length.
    pub fn reach_us(&self, usual_us: f64) -> f64 {
        (self.share * usual_us).max(self.event_cost_us)
    }

    pub fn is_delayed(&self, time_us: f64, usual_us: f64) -> bool {
        time_us - usual_us > self.reach_us(usual_us)
    }
}

/// The delays among some launches.
#[derive(Default)]
struct Seen {
    launches: usize,
    /// Sorted.
    delays_us: Vec<f64>,
}

impl Seen {
    fn chance(&self, delay_us: f64, unseen: f64) -> f64 {
        let as_long = self.delays_us.len() - self.delays_us.partition_point(|&seen| seen < delay_us);
        (as_long as f64 + unseen) / (self.launches as f64 + unseen)
    }
}

/// The delays seen in a race. First launches are counted apart, since they also load code and wake the device.
pub(crate) struct Delays {
    noise: Noise,
    first: Seen,
    later: Seen,
}

impl Delays {
    /// Each series is one candidate's times, from its first launch on.
    pub fn learn<'a>(all: impl Iterator<Item = &'a [f64]>, noise: Noise) -> Self {
        let mut first = Seen::default();
        let mut later = Seen::default();
        for times_us in all.filter(|times_us| times_us.len() > 1) {
            let usual_us = sorted(times_us)[(times_us.len() - 1) / 4];
            for (place, &time_us) in times_us.iter().enumerate() {
                let seen = if place == 0 { &mut first } else { &mut later };
                seen.launches += 1;
                seen.delays_us.extend(noise.is_delayed(time_us, usual_us).then_some(time_us - usual_us));
            }
        }
        [&mut first, &mut later].into_iter().for_each(|seen| seen.delays_us.sort_unstable_by(f64::total_cmp));
        Delays { noise, first, later }
    }

    /// At how many separate moments a candidate must have taken at least `least_us`, for it to be slower than `best_us`
    /// and not just delayed each time. Never fewer than two.
    pub fn moments_needed(&self, least_us: f64, best_us: f64) -> u32 {
        let delay_us = (least_us - best_us).max(self.noise.reach_us(best_us));
        let unseen = UNSEEN_DELAYS * (USUAL_DELAY_US.max(best_us) / delay_us).min(1.0);
        let first = self.first.chance(delay_us, unseen);
        let later = self.later.chance(delay_us, unseen);
        let is_safe = |moments: &u32| first * later.powi(*moments as i32 - 1) <= ACCEPTED_RISK;
        (2..MOST_MOMENTS).find(is_safe).unwrap_or(MOST_MOMENTS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 1 ms kernels with four launches each, of which every `period`-th is 5 ms late.
    fn learnt(candidates: usize, period: usize) -> Delays {
        let time = |launch| if launch % period == period - 1 { 6000.0 } else { 1000.0 };
        let times: Vec<_> = (0..4 * candidates).map(time).collect();
        Delays::learn(times.chunks(4), Noise::of(&[1000.0], 0.0))
    }

    #[test]
    fn a_busier_device_needs_more_moments() {
        let needed = [usize::MAX, 101, 11, 3].map(|period| learnt(5000, period).moments_needed(3000.0, 1000.0));
        assert_eq!(needed, [2, 3, 4, 9]);
    }

    #[test]
    fn a_gap_beyond_every_delay_needs_only_two() {
        assert_eq!(learnt(5000, 11).moments_needed(7000.0, 1000.0), 2);
    }

    #[test]
    fn a_few_quiet_launches_do_not_show_a_quiet_device() {
        assert!(learnt(30, usize::MAX).moments_needed(3000.0, 1000.0) >= 4);
    }

    #[test]
    fn noise_is_judged_by_the_faster_half() {
        let delayed = Noise::of(&[100.0, 100.0, 100.0, 900.0, 900.0], 0.0);
        let wide = Noise::of(&[90.0, 95.0, 100.0, 105.0, 110.0], 0.0);
        assert!(delayed.is_delayed(110.0, 100.0) && !wide.is_delayed(110.0, 100.0));
    }
}
