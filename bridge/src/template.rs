//! The `minijinja` crate, set up as transformers sets up Jinja2.

use crate::ffi::{Buffer, Status, Text, answer};
use crate::python_text::{self, JsonStyle};
use chrono::NaiveDateTime;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value, context};
use std::fmt::Write;

const NAME: &str = "chat template";
const CLOCK: &str = "rollmark_now";
/// Instructions for one rendering: a few seconds' worth, far above any real conversation.
const FUEL: u64 = 50_000_000;

fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

fn raise_exception(message: String) -> Result<Value, Error> {
    Err(invalid(message))
}

fn strftime_now(state: &State, format: &str) -> Result<String, Error> {
    let clock = state.lookup(CLOCK).unwrap_or_default().to_string();
    let now: NaiveDateTime = clock.parse().map_err(invalid)?;
    let mut text = String::new();
    write!(text, "{}", now.format(format))?;
    Ok(text)
}

fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent: Option<usize> = options.get("indent")?;
    let separators: Option<Vec<String>> = options.get("separators")?;
    let (comma, colon) = match separators.as_deref() {
        Some([comma, colon]) => (comma.as_str(), colon.as_str()),
        Some(_) => return Err(invalid("separators must be a pair")),
        None if indent.is_some() => (",", ": "),
        None => (", ", ": "),
    };
    let style = JsonStyle {
        indent,
        comma,
        colon,
        sort_keys: options.get::<Option<bool>>("sort_keys")? == Some(true),
        ensure_ascii: options.get::<Option<bool>>("ensure_ascii")? == Some(true),
    };
    options.assert_all_used()?;
    style.dumps(value, 0)
}

fn length(value: &Value) -> Result<usize, Error> {
    if value.is_undefined() {
        return Ok(0);
    }
    minijinja::filters::length(value)
}

fn add_jinja2_tests(environment: &mut Environment) {
    environment.add_test("iterable", |value: &Value| {
        !value.is_none() && value.try_iter().is_ok()
    });
    environment.add_test("sequence", |value: &Value| {
        value.is_undefined() || value.len().is_some()
    });
    environment.add_test("number", |value: &Value| {
        matches!(value.kind(), ValueKind::Number | ValueKind::Bool)
    });
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_fuel(Some(FUEL));
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.set_formatter(|out, _, value| Ok(out.write_str(&python_text::str(value)?)?));
    environment.add_function("raise_exception", raise_exception);
    environment.add_function("strftime_now", strftime_now);
    environment.add_filter("tojson", tojson);
    environment.add_filter("string", python_text::str);
    environment.add_filter("length", length);
    environment.add_filter("count", length);
    add_jinja2_tests(&mut environment);
    environment
}

#[unsafe(no_mangle)]
extern "C" fn rm_template_new(
    source: Text,
    made: &mut *mut Environment<'static>,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let mut environment = environment();
        environment.add_template_owned(NAME, source.as_str()?.to_owned())?;
        *made = Box::into_raw(Box::new(environment));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_template_free(_environment: Option<Box<Environment<'static>>>) {}

#[unsafe(no_mangle)]
extern "C" fn rm_template_render(
    environment: &Environment<'static>,
    variables: Text,
    now: Text,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let variables: Value = serde_json::from_str(variables.as_str()?)?;
        let clock = Value::from_iter([(CLOCK, now.as_str()?)]);
        let template = environment.get_template(NAME)?;
        Ok(template
            .render(context!(..variables, ..clock))?
            .into_bytes())
    })
}
