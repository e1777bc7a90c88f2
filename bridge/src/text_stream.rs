//! The `flate2` and `encoding_rs_io` crates: a file's bytes as UTF-8.

use crate::ffi::{Buffer, Status, Text, answer, duplicate};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::io::{Cursor, Read};

pub struct TextStream(Box<dyn Read + Send>);

#[unsafe(no_mangle)]
extern "C" fn rm_text_open(
    descriptor: i32,
    head: Text,
    is_gzip: bool,
    stream: &mut *mut TextStream,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let stored = Cursor::new(head.as_bytes().to_vec()).chain(duplicate(descriptor)?);
        let bytes: Box<dyn Read + Send> = match is_gzip {
            true => Box::new(MultiGzDecoder::new(stored)),
            false => Box::new(stored),
        };
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        *stream = Box::into_raw(Box::new(TextStream(Box::new(text))));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_text_read(
    stream: &mut TextStream,
    into: *mut u8,
    size: &mut usize,
    out: &mut Buffer,
) -> Status {
    let into = unsafe { std::slice::from_raw_parts_mut(into, *size) };
    answer(out, || {
        *size = stream.0.read(into)?;
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_text_free(stream: *mut TextStream) {
    drop(unsafe { Box::from_raw(stream) });
}
