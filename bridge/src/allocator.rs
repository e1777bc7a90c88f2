//! The system's allocator, with a count for each thread, from which templates get their limit.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// Bytes, since the thread began.
#[derive(Clone, Copy)]
pub struct Totals {
    pub taken: usize,
    pub freed: usize,
}

thread_local! {
    static TOTALS: Cell<Totals> = const { Cell::new(Totals { taken: 0, freed: 0 }) };
}

pub fn totals() -> Totals {
    TOTALS.get()
}

fn count(taken: usize, freed: usize) {
    TOTALS.with(|totals| {
        let before = totals.get();
        totals.set(Totals {
            taken: before.taken.wrapping_add(taken),
            freed: before.freed.wrapping_add(freed),
        });
    });
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size());
        unsafe { System.dealloc(block, layout) }
    }
}
