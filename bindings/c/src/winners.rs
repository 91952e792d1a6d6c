use crate::context::{context, hiptime_context};
use crate::pointers::{borrow, create, destroy, null, optional_path, optional_text, settings, store};
use crate::program::open_file;
use crate::results::{Arena, Owned};
use crate::status::{guarded, hiptime_status};
use hiptime::{Error, Params, Store, Winner, Winners};
use std::ffi::c_char;

/// A store's winners for one program file on one device, as they were when it was read. Threads may share it.
pub struct hiptime_winners(Winners);

#[repr(C)]
pub struct hiptime_param {
    pub name: *const c_char,
    /// As a define would have it.
    pub text: *const c_char,
    /// NaN if it is not a number.
    pub value: f64,
}

/// The best candidate for a problem.
#[repr(C)]
pub struct hiptime_winner {
    /// The tuned params, in the order of the space.
    pub params: *const hiptime_param,
    pub param_count: usize,
    /// The problem that it won at, and its time there.
    pub point: *const hiptime_param,
    pub point_count: usize,
    pub time_us: f64,
    /// Whether that is the problem that was asked for, and not only the nearest.
    pub exact: bool,
}

impl From<&Winner> for Owned<hiptime_winner> {
    fn from(winner: &Winner) -> Self {
        let mut arena = Arena::default();
        let [params, point] = [&winner.params, &winner.point].map(|params| {
            let views = params.iter().map(|(name, value)| hiptime_param {
                name: arena.text(name),
                text: arena.text(value),
                value: value.as_real().unwrap_or(f64::NAN),
            });
            let views = views.collect();
            arena.array(views)
        });
        let param_count = winner.params.len();
        let point_count = winner.point.len();
        Owned(
            hiptime_winner { params, param_count, point, point_count, time_us: winner.time_us, exact: winner.exact },
            arena,
        )
    }
}

/// Reads from a store the winners of a program file, as its code is now. Give a context for its device or, with no GPU,
/// an architecture such as "gfx942"; the other is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_winners_open(
    store: *const c_char,
    program_file: *const c_char,
    ctx: *const hiptime_context,
    arch: *const c_char,
    winners: *mut *mut hiptime_winners,
) -> hiptime_status {
    guarded(|| unsafe {
        create(winners, "winners", || {
            let store = Store::open(optional_path(store).ok_or_else(|| null("store"))?)?;
            let space = open_file(program_file, std::ptr::null(), 0)?.search_space()?;
            match (ctx.is_null(), optional_text(arch, "arch")?) {
                (false, None) => store.winners(&space, context(ctx)?.info()).map(hiptime_winners),
                (true, Some(arch)) => store.winners_for_arch(&space, arch).map(hiptime_winners),
                _ => Err(Error::Input("give one of `ctx` and `arch`".into())),
            }
        })
    })
}

/// Gives the winner of a problem, or else that of the nearest one which `restrict` allows here, or else null. Each of
/// `problem` is "NAME=VALUE"; other params keep the file's values. It reads no file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_winners_lookup(
    winners: *const hiptime_winners,
    problem: *const *const c_char,
    problem_count: usize,
    winner: *mut *mut hiptime_winner,
) -> hiptime_status {
    guarded(|| unsafe {
        store(winner, "winner", || Ok(std::ptr::null_mut()))?;
        let problem = settings(problem, problem_count, "problem")?.into_iter();
        let problem: Params = problem.map(|(name, value)| (name.into(), value.into())).collect();
        let found = borrow(winners, "winners")?.0.lookup(&problem)?;
        found.map_or(Ok(()), |found| create(winner.cast(), "winner", || Ok(Owned::<hiptime_winner>::from(&*found))))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_winner_free(winner: *mut hiptime_winner) {
    unsafe { destroy(winner.cast::<Owned<hiptime_winner>>()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_winners_free(winners: *mut hiptime_winners) {
    unsafe { destroy(winners) }
}
