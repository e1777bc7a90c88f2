//! The `parquet` crate's column writers.

use crate::ffi::{Buffer, Status, Text, answer, borrow, duplicate};
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use std::ffi::c_void;
use std::fs::File;
use std::sync::Arc;

pub struct Writer(SerializedFileWriter<File>);

#[repr(C)]
pub struct Column {
    values: *const c_void,
    value_count: usize,
    definitions: *const i16,
    repetitions: *const i16,
    level_count: usize,
}

impl Column {
    unsafe fn values<T>(&self) -> &[T] {
        unsafe { borrow(self.values.cast(), self.value_count) }
    }

    /// C++ gives the values in the type that its schema names.
    unsafe fn write(&self, writer: &mut ColumnWriter) -> Result<usize, ParquetError> {
        unsafe {
            let defined = Some(borrow(self.definitions, self.level_count));
            let repeated = Some(borrow(self.repetitions, self.level_count));
            match writer {
                ColumnWriter::BoolColumnWriter(to) => {
                    to.write_batch(self.values(), defined, repeated)
                }
                ColumnWriter::Int64ColumnWriter(to) => {
                    to.write_batch(self.values(), defined, repeated)
                }
                ColumnWriter::DoubleColumnWriter(to) => {
                    to.write_batch(self.values(), defined, repeated)
                }
                ColumnWriter::ByteArrayColumnWriter(to) => {
                    let copy = |text: &Text| ByteArray::from(text.as_bytes().to_vec());
                    let texts: Vec<_> = self.values().iter().map(copy).collect();
                    to.write_batch(&texts, defined, repeated)
                }
                _ => Err(ParquetError::NYI("a column of this type".into())),
            }
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn rm_parquet_create(
    descriptor: i32,
    schema: Text,
    writer: &mut *mut Writer,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let schema = Arc::new(parse_message_type(schema.as_str()?)?);
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        let file = duplicate(descriptor)?;
        let created = SerializedFileWriter::new(file, schema, Arc::new(properties.build()))?;
        *writer = Box::into_raw(Box::new(Writer(created)));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_parquet_write(
    writer: &mut Writer,
    columns: *const Column,
    count: usize,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let mut group = writer.0.next_row_group()?;
        for column in unsafe { borrow(columns, count) } {
            let mut next = group.next_column()?.ok_or("the schema has fewer columns")?;
            unsafe { column.write(next.untyped()) }?;
            next.close()?;
        }
        group.close()?;
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_parquet_finish(writer: &mut Writer, out: &mut Buffer) -> Status {
    answer(out, || {
        writer.0.finish()?;
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_parquet_writer_free(writer: *mut Writer) {
    drop(unsafe { Box::from_raw(writer) });
}
