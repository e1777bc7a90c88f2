//! The `parquet` crate: each row as a JSON object.

use crate::ffi::{Buffer, Failure, Status, answer, duplicate};
use parquet::data_type::Decimal;
use parquet::file::reader::SerializedFileReader;
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};
use std::io::Write;

pub struct Rows(RowIter<'static>);

type Written = Result<(), Failure>;

fn write_all<Item>(
    items: impl IntoIterator<Item = Item>,
    brackets: &[u8; 2],
    out: &mut Vec<u8>,
    write: impl Fn(Item, &mut Vec<u8>) -> Written,
) -> Written {
    out.push(brackets[0]);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write(item, out)?;
    }
    out.push(brackets[1]);
    Ok(())
}

fn write_member(key: &str, value: &Field, out: &mut Vec<u8>) -> Written {
    serde_json::to_writer(&mut *out, key)?;
    out.push(b':');
    write_field(value, out)
}

fn write_row(row: &Row, out: &mut Vec<u8>) -> Written {
    write_all(row.get_column_iter(), b"{}", out, |(key, value), out| {
        write_member(key, value, out)
    })
}

/// The crate prints a decimal only if its precision is above its scale.
fn write_decimal(number: &Decimal, out: &mut Vec<u8>) -> Written {
    let bytes = number.data().to_vec().into();
    let wider = Decimal::from_bytes(bytes, number.precision() + 1, number.scale());
    let text = Field::Decimal(wider).to_string();
    Ok(write!(out, "{}", text.trim_end_matches('.'))?)
}

/// The crate's own conversion widens 0.1 in f32 to 0.10000000149, and makes decimals strings.
fn write_field(field: &Field, out: &mut Vec<u8>) -> Written {
    match field {
        Field::Group(row) => write_row(row, out),
        Field::ListInternal(list) => write_all(list.elements(), b"[]", out, write_field),
        Field::MapInternal(map) => {
            write_all(map.entries(), b"{}", out, |(key, value), out| match key {
                Field::Str(key) => write_member(key, value, out),
                _ => write_member(&key.to_string(), value, out),
            })
        }
        Field::Str(text) => Ok(serde_json::to_writer(out, text)?),
        Field::Float(number) => Ok(serde_json::to_writer(out, number)?),
        Field::Decimal(number) => write_decimal(number, out),
        Field::Bytes(bytes) if let Ok(text) = bytes.as_utf8() => {
            Ok(serde_json::to_writer(out, text)?)
        }
        _ => Ok(serde_json::to_writer(out, &field.to_json_value())?),
    }
}

#[unsafe(no_mangle)]
extern "C" fn rm_parquet_open(descriptor: i32, rows: &mut *mut Rows, out: &mut Buffer) -> Status {
    answer(out, || {
        let reader = SerializedFileReader::new(duplicate(descriptor)?)?;
        let iterator = RowIter::from_file_into(Box::new(reader)).with_batch_size(64);
        *rows = Box::into_raw(Box::new(Rows(iterator)));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_parquet_next(rows: &mut Rows, out: &mut Buffer) -> Status {
    answer(out, || {
        let mut json = Vec::new();
        if let Some(row) = rows.0.next() {
            write_row(&row?, &mut json)?;
        }
        Ok(json)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_parquet_free(rows: *mut Rows) {
    drop(unsafe { Box::from_raw(rows) });
}
