//! The limits of the rendering that runs on this thread. They grow with its input, so that no
//! conversation is too long for them. A unit of work is about what handling one letter costs.

use crate::allocator::{self, Totals};
use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Value};
use std::cell::Cell;

const LEAST_SIZE: usize = 8 << 20;
const SIZE_PER_INPUT_BYTE: usize = 8;
const MEMORY_PER_SIZE: usize = 16;
const LEAST_WORK: usize = 100_000_000;
const WORK_PER_INPUT_BYTE: usize = 256;
/// Twice what JSON input may have.
const MOST_DEPTH: usize = 256;
const MOST_LINKS: usize = 10_000;

pub const ITEM_BYTES: usize = 32;
const ITEM_WORK: usize = 4;
/// Bytes that are copied or compared for one unit of work.
pub const BULK: usize = 64;

pub const TOO_MUCH_WORK: &str = "it takes too many steps";

#[derive(Clone, Copy)]
struct Limits {
    size: usize,
    memory: usize,
    work: usize,
    start: Totals,
}

const UNLIMITED: Limits = Limits {
    size: usize::MAX,
    memory: usize::MAX,
    work: usize::MAX,
    start: Totals { taken: 0, freed: 0 },
};

thread_local! {
    static LIMITS: Cell<Limits> = const { Cell::new(UNLIMITED) };
    static WORK: Cell<usize> = const { Cell::new(0) };
    static LINKS: Cell<usize> = const { Cell::new(0) };
}

fn require(holds: bool, cause: &'static str) -> Result<(), Error> {
    match holds {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::OutOfFuel, cause)),
    }
}

/// Begins a rendering, which gets one of `parts` equal parts of the fixed limits.
pub fn start(variables: &Value, parts: usize) {
    LIMITS.set(UNLIMITED);
    let input = weigh(variables).unwrap_or(0);
    let size = LEAST_SIZE / parts + SIZE_PER_INPUT_BYTE * input;
    LIMITS.set(Limits {
        size,
        memory: MEMORY_PER_SIZE * size,
        work: LEAST_WORK / parts + WORK_PER_INPUT_BYTE * input,
        start: allocator::totals(),
    });
    WORK.set(0);
    LINKS.set(0);
}

pub fn check_size(bytes: usize) -> Result<(), Error> {
    require(bytes <= LIMITS.get().size, "it makes too large a value")
}

/// Checks that so many more bytes may be held.
pub fn make_room(bytes: usize) -> Result<(), Error> {
    let (limits, now) = (LIMITS.get(), allocator::totals());
    let taken = now.taken - limits.start.taken;
    let held = taken.saturating_sub(now.freed - limits.start.freed);
    require(
        held.saturating_add(bytes) <= limits.memory,
        "it takes too much memory",
    )?;
    require(
        WORK.get().saturating_add(taken / BULK) <= limits.work,
        TOO_MUCH_WORK,
    )
}

pub fn spend(work: usize) -> Result<(), Error> {
    WORK.set(WORK.get().saturating_add(work));
    make_room(0)
}

/// Pays for a list of so many items, before it is made.
pub fn make_items(count: usize) -> Result<(), Error> {
    make_room(count.saturating_mul(ITEM_BYTES))?;
    spend(count)
}

/// Visits a value and all that it holds, with the depth of each.
fn walk(
    value: &Value,
    depth: usize,
    visit: &mut impl FnMut(&Value, usize) -> Result<(), Error>,
) -> Result<(), Error> {
    require(depth <= MOST_DEPTH, "it nests values too deeply")?;
    WORK.set(WORK.get().saturating_add(ITEM_WORK));
    visit(value, depth)?;
    let Some(object) = value.as_object() else {
        return Ok(());
    };
    if value.kind() == ValueKind::Map {
        for (key, item) in object.try_iter_pairs().into_iter().flatten() {
            walk(&key, depth + 1, visit)?;
            walk(&item, depth + 1, visit)?;
        }
    } else {
        for item in object.try_iter().into_iter().flatten() {
            walk(&item, depth + 1, visit)?;
        }
    }
    spend(0)
}

fn own_bytes(value: &Value) -> usize {
    ITEM_BYTES + value.as_str().map_or(0, str::len)
}

/// A value's bytes, with a part that it holds twice counted twice. Fails if they are too many.
pub fn weigh(value: &Value) -> Result<usize, Error> {
    let mut bytes = 0;
    walk(value, 0, &mut |part, _| {
        bytes += own_bytes(part);
        check_size(bytes)
    })?;
    Ok(bytes)
}

/// It may hold values that a walk does not find, now or later.
fn is_opaque(value: &Value) -> bool {
    value.as_object().is_some_and(|object| {
        let name = object.type_name();
        value.kind() == ValueKind::Plain
            || name.ends_with("::Namespace")
            || name.ends_with("::Loop")
    })
}

/// Only through a namespace can a loop build a ring, which would never be freed, or a chain so long
/// that freeing it would overflow the stack.
pub fn check_assignment(value: &Value, namespace: &Value) -> Result<(), Error> {
    let mut bytes = 0;
    walk(value, 0, &mut |part, depth| {
        if is_opaque(part) {
            LINKS.set(LINKS.get() + depth + 1);
            let is_ring = minijinja::tests::is_sameas(part, namespace);
            require(
                !is_ring && LINKS.get() <= MOST_LINKS,
                "it nests values too deeply",
            )?;
        }
        bytes += own_bytes(part);
        check_size(bytes)
    })
}
