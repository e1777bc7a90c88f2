//! What crosses the C boundary: borrowed text, owned buffers and statuses.

use std::fmt::Display;
use std::fs::File;
use std::os::fd::BorrowedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[repr(i32)]
#[derive(Clone, Copy)]
pub enum Status {
    Ok = 0,
    Failed = 1,
    OverLimit = 2,
}

pub struct Failure(pub Status, pub String);

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        Failure(Status::Failed, error.to_string())
    }
}

/// Borrows a C array, which may be null when it is empty.
pub unsafe fn borrow<'a, T>(data: *const T, size: usize) -> &'a [T] {
    if size == 0 {
        return &[];
    }
    unsafe { std::slice::from_raw_parts(data, size) }
}

#[repr(C)]
pub struct Text {
    data: *const u8,
    size: usize,
}

impl Text {
    pub fn as_bytes(&self) -> &[u8] {
        // Only C++ makes a Text, from bytes that outlive the call.
        unsafe { borrow(self.data, self.size) }
    }

    pub fn as_str(&self) -> Result<&str, Failure> {
        Ok(std::str::from_utf8(self.as_bytes())?)
    }
}

/// A file of our own from a descriptor that C++ keeps open during the call.
pub fn duplicate(descriptor: i32) -> std::io::Result<File> {
    let borrowed = unsafe { BorrowedFd::borrow_raw(descriptor) };
    Ok(borrowed.try_clone_to_owned()?.into())
}

#[repr(C)]
pub struct Buffer {
    data: *mut u8,
    size: usize,
}

/// Runs `work` and stores its result or its message in `out`. No panic reaches C++.
pub fn answer(out: &mut Buffer, work: impl FnOnce() -> Result<Vec<u8>, Failure>) -> Status {
    let (status, bytes) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(bytes)) => (Status::Ok, bytes),
        Ok(Err(Failure(status, message))) => (status, message.into_bytes()),
        Err(_) => (Status::Failed, b"the library panicked".to_vec()),
    };
    out.size = bytes.len();
    out.data = Box::into_raw(bytes.into_boxed_slice()).cast();
    status
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_buffer_free(buffer: Buffer) {
    let bytes = std::ptr::slice_from_raw_parts_mut(buffer.data, buffer.size);
    drop(unsafe { Box::from_raw(bytes) });
}
