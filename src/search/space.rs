//! The product of some axes, less what restrictions rule out. No point is made until it is asked for.

use crate::error::{Result, input};
use crate::stats::seeded;
use rand::Rng;

const MOST_POINTS: usize = 1_000_000_000_000_000_000;
const MOST_LISTED: usize = 10_000_000;

/// So many random points show that a space is too large to list, long before listing it would.
const ESTIMATE_DRAWS: usize = 4096;
/// The standard errors by which their estimate must be over a limit.
const ESTIMATE_MARGIN: f64 = 4.0;

/// Some milliseconds' worth.
const STEPS_BETWEEN_CHECKS: usize = 1 << 12;

/// Fails if the run has been stopped.
pub(crate) type StopCheck<'a> = &'a dyn Fn() -> Result<()>;

/// A point's number in the whole product. The last axis moves fastest.
pub(crate) type Point = usize;

pub(crate) trait Restriction: Send + Sync {
    /// Whether the points pass whose first axes have the values at the places `chosen`. `None` if it cannot tell yet;
    /// once every axis is chosen, it tells.
    fn allows(&self, chosen: &[usize]) -> Result<Option<bool>>;
}

pub(crate) struct Space {
    /// The number of values on each axis.
    axes: Vec<usize>,
    restriction: Option<Box<dyn Restriction>>,
}

/// The points that pass, in order, as runs of neighbours.
#[derive(Clone, Default)]
pub(crate) struct Listing {
    /// Each run's place in the listing, and its first point.
    runs: Vec<(usize, Point)>,
    len: usize,
}

impl Listing {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn point(&self, place: usize) -> Point {
        let (start, first) = self.runs[self.runs.partition_point(|&(start, _)| start <= place) - 1];
        first + (place - start)
    }

    pub fn index_of(&self, point: Point) -> usize {
        let (start, first) = self.runs[self.runs.partition_point(|&(_, first)| first <= point) - 1];
        start + (point - first)
    }

    pub fn into_points(self) -> impl Iterator<Item = Point> {
        (0..self.len).map(move |place| self.point(place))
    }

    fn push(&mut self, first: Point, count: usize) {
        if self.runs.last().is_none_or(|&(start, point)| point + (self.len - start) != first) {
            self.runs.push((self.len, first));
        }
        self.len += count;
    }
}

impl Space {
    /// The points `0..count`.
    pub fn flat(count: usize) -> Self {
        Space { axes: vec![count], restriction: None }
    }

    pub fn new(axes: Vec<usize>, restriction: Box<dyn Restriction>) -> Result<Self> {
        let size = axes.iter().try_fold(1usize, |size, &values| size.checked_mul(values));
        size.filter(|&size| size <= MOST_POINTS)
            .ok_or_else(|| input!("the space has more than the limit of 10^18 points; shorten its lists"))?;
        Ok(Space { axes, restriction: Some(restriction) })
    }

    /// Before restrictions.
    pub fn size(&self) -> usize {
        self.axes.iter().product()
    }

    /// The place of the point's value on each axis.
    pub fn coordinates(&self, mut point: Point) -> Vec<usize> {
        let mut places = vec![0; self.axes.len()];
        for (place, values) in places.iter_mut().zip(&self.axes).rev() {
            *place = point % values;
            point /= values;
        }
        places
    }

    pub fn contains(&self, point: Point) -> Result<bool> {
        Ok(self.allows(&self.coordinates(point))? == Some(true))
    }

    /// The inverse of [`Space::coordinates`].
    pub fn number_of(&self, coordinates: &[usize]) -> Point {
        coordinates.iter().zip(&self.axes).fold(0, |point, (place, values)| point * values + place)
    }

    pub fn axis_lengths(&self) -> &[usize] {
        &self.axes
    }

    pub fn allows(&self, chosen: &[usize]) -> Result<Option<bool>> {
        self.restriction.as_ref().map_or(Ok(Some(true)), |restriction| restriction.allows(chosen))
    }

    /// As [`Space::list_within`], but a space of up to [`MOST_LISTED`] points is listed however long that takes.
    pub fn list(&self, most_steps: usize, check: StopCheck) -> Result<Option<Listing>> {
        self.list_within(if self.size() > MOST_LISTED { most_steps } else { usize::MAX }, check)
    }

    /// `None` if more than [`MOST_LISTED`] points pass, or if it takes more than `most_steps` to find them.
    pub fn list_within(&self, most_steps: usize, check: StopCheck) -> Result<Option<Listing>> {
        if self.size() > MOST_LISTED && self.is_surely_too_large(most_steps)? {
            return Ok(None);
        }
        // Depth first: `chosen` stands for the points from `first` on that share those first coordinates.
        let mut listing = Listing::default();
        let mut chosen = Vec::new();
        let mut first = 0;
        for step in 1..=most_steps {
            if step % STEPS_BETWEEN_CHECKS == 0 {
                check()?;
            }
            let Some(passes) = self.allows(&chosen)? else {
                chosen.push(0);
                continue;
            };
            let count = self.axes[chosen.len()..].iter().product();
            if passes {
                listing.push(first, count);
            }
            first += count;
            while chosen.last().is_some_and(|place| place + 1 == self.axes[chosen.len() - 1]) {
                chosen.pop();
            }
            match chosen.last_mut() {
                _ if listing.len > MOST_LISTED => break,
                Some(place) => *place += 1,
                None => return Ok(Some(listing)),
            }
        }
        Ok(None)
    }

    /// Follows random points down the listing's tree. Those that reach a depth show how many steps it takes there.
    fn is_surely_too_large(&self, most_steps: usize) -> Result<bool> {
        let mut random = seeded(0);
        let mut reached = vec![0; self.axes.len() + 1];
        let mut passed = 0;
        for _ in 0..ESTIMATE_DRAWS {
            let coordinates = self.coordinates(random.random_range(0..self.size()));
            for (depth, draws) in reached.iter_mut().enumerate() {
                *draws += 1;
                if let Some(passes) = self.allows(&coordinates[..depth])? {
                    passed += usize::from(passes);
                    break;
                }
            }
        }
        let at_least = |draws: usize, of: usize| {
            (draws as f64 - ESTIMATE_MARGIN * (draws as f64).sqrt()).max(0.0) / ESTIMATE_DRAWS as f64 * of as f64
        };
        let steps_at = |(depth, &draws): (usize, &usize)| at_least(draws, self.axes[..depth].iter().product());
        let steps: f64 = reached.iter().enumerate().map(steps_at).sum();
        Ok(at_least(passed, self.size()) > MOST_LISTED as f64 || steps > most_steps as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    /// Tells nothing until every axis is chosen, and counts the questions.
    struct Opaque(usize, Arc<AtomicUsize>);

    impl Restriction for Opaque {
        fn allows(&self, chosen: &[usize]) -> Result<Option<bool>> {
            self.1.fetch_add(1, Relaxed);
            Ok((chosen.len() == self.0).then_some(false))
        }
    }

    #[test]
    fn a_listing_that_would_take_too_many_steps_is_not_begun() {
        let asked = Arc::new(AtomicUsize::new(0));
        let space = Space::new(vec![16; 8], Box::new(Opaque(8, asked.clone()))).unwrap();
        assert!(space.list(50_000_000, &|| Ok(())).unwrap().is_none());
        assert_eq!(asked.load(Relaxed), 9 * ESTIMATE_DRAWS);
    }

    #[test]
    fn a_listing_can_be_stopped() {
        let space = Space::new(vec![10; 7], Box::new(Opaque(7, Arc::default()))).unwrap();
        assert!(matches!(space.list(usize::MAX, &|| Err(Error::Interrupted)), Err(Error::Interrupted)));
    }
}
