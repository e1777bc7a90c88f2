//! The `csv-core` crate: cells from text that arrives piece by piece.

use crate::ffi::Text;
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

#[repr(C)]
pub struct Step {
    read: usize,
    written: usize,
    ends_cell: bool,
    ends_row: bool,
}

#[unsafe(no_mangle)]
extern "C" fn rm_csv_new(separator: u8) -> *mut Reader {
    Box::into_raw(Box::new(ReaderBuilder::new().delimiter(separator).build()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_csv_read(reader: &mut Reader, input: Text, output: *mut u8) -> Step {
    let input = input.as_bytes();
    let output = unsafe { std::slice::from_raw_parts_mut(output, input.len()) };
    let (result, read, written) = reader.read_field(input, output);
    Step {
        read,
        written,
        ends_cell: matches!(result, ReadFieldResult::Field { .. }),
        ends_row: matches!(result, ReadFieldResult::Field { record_end: true }),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_csv_free(reader: *mut Reader) {
    drop(unsafe { Box::from_raw(reader) });
}
