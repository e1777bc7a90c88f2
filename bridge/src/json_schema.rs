//! The `jsonschema` crate, with no fetching of references.

use crate::ffi::{Buffer, Status, Text, answer};
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use serde_json::{Value, json};

const MOST_FAULTS: usize = 16;

fn describe(error: &ValidationError) -> Value {
    let member = match error.kind() {
        Kind::Required { property } => property.as_str(),
        Kind::AdditionalProperties { unexpected } => unexpected.first().map(String::as_str),
        _ => None,
    };
    json!({
        "keyword": error.kind().keyword(),
        "place": error.instance_path().as_str(),
        "rule": error.schema_path().as_str(),
        "member": member.unwrap_or_default(),
        "message": error.masked_with("it").to_string(),
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_schema_new(
    schema: Text,
    compiled: &mut *mut Validator,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let schema: Value = serde_json::from_slice(schema.as_bytes())?;
        let mut faults = Vec::new();
        match jsonschema::options().offline().build(&schema) {
            Ok(validator) => *compiled = Box::into_raw(Box::new(validator)),
            Err(error) => faults.push(describe(&error)),
        }
        Ok(serde_json::to_vec(&faults)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_schema_check(compiled: &Validator, value: Text, out: &mut Buffer) -> Status {
    answer(out, || {
        let value: Value = serde_json::from_slice(value.as_bytes())?;
        let errors = compiled.iter_errors(&value).take(MOST_FAULTS);
        let faults: Vec<Value> = errors.map(|error| describe(&error)).collect();
        Ok(serde_json::to_vec(&faults)?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_schema_free(compiled: *mut Validator) {
    drop(unsafe { Box::from_raw(compiled) });
}
