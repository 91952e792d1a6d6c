//! Nothing is allocated where it would be timed.

use hiptime::timers::{Clock, Timers};
use hiptime::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: it only counts, and leaves the rest to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations_in(work: impl FnOnce()) -> u64 {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

#[test]
fn a_longer_loop_allocates_no_more() {
    let ctx = Context::open(Device::Cpu).unwrap();
    // SAFETY: the kernel touches nothing.
    let kernel = unsafe { Kernel::load(&ctx, &Code::source("__global__ void k(float *, int) {}"), None) }.unwrap();
    let by_hand = |n| {
        allocations_in(|| {
            drop(
                time_loop(&ctx, n, || kernel.launch(&ctx, &LaunchConfig::blocks([1], [1]), &[Arg::Null, 1.into()]))
                    .unwrap(),
            )
        })
    };
    assert_eq!(by_hand(50_000), by_hand(5_000));

    let (op, shapes) = ("sum".parse().unwrap(), ["f32:4".parse().unwrap()]);
    let of_an_op = |n| allocations_in(|| drop(time_op(&ctx, &op, &shapes, n).unwrap()));
    of_an_op(1);
    // Reading the free memory, and encoding larger numbers, may each take a few more.
    assert!(of_an_op(2_000) < of_an_op(100) + 20);
}

#[test]
fn timers_allocate_nothing_after_pre_alloc() {
    let timers = Timers::new(&Context::open(Device::Cpu).unwrap()).unwrap();
    for (name, clock) in [("device", Clock::Device), ("host", Clock::Host)] {
        let timer = timers.timer(name, clock).unwrap();
        timer.pre_alloc(500).unwrap();
        assert_eq!(allocations_in(|| (0..500).for_each(|_| timer.start().and_then(|()| timer.stop()).unwrap())), 0);
        assert!(allocations_in(|| timer.start().unwrap()) > 0, "the next interval needs room");
    }
}
