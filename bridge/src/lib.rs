//! C wrappers around crates. `include/rollmark_bridge.h` states each function's contract.

mod ffi;
mod hub;
mod python_text;
mod template;
mod tokenizer;
