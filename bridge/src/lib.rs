//! C wrappers around crates. `include/rollmark_bridge.h` states each function's contract.

mod csv;
mod ffi;
mod hub;
mod parquet;
mod python_text;
mod template;
mod text_stream;
mod tokenizer;
