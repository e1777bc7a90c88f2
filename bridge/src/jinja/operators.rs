//! `+`, `%`, `~` and the start of a loop, as in Python.

use super::{budget, costs, invalid, python_text, tuples};
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, FormatStyle, Value, format_filter};

/// A variable that is an empty text.
pub const NO_TEXT: &str = "rollmark_no_text";

// No template can spell these names.
pub const ADD: &str = "+";
pub const REMAINDER: &str = "%";
pub const CONCAT: &str = "~";
pub const ITEMS: &str = "for in";

/// As MarkupSafe does it.
pub fn escaped(value: &Value) -> Result<Value, Error> {
    if value.is_safe() {
        return Ok(value.clone());
    }
    let mut text = python_text::str(value)?;
    for (from, to) in [
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("'", "&#39;"),
        ("\"", "&#34;"),
    ] {
        text = text.replace(from, to);
    }
    Ok(Value::from_safe_string(text))
}

/// Numbers stay numbers, for the sake of `%d` and the like.
pub fn formatted(style: FormatStyle, form: &str, args: &[Value]) -> Result<Value, Error> {
    costs::format(style, form, args)?;
    let spelled = |value: &Value| match value.kind() {
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            python_text::str(value).map(Value::from)
        }
        _ => Ok(value.clone()),
    };
    let takes_names = |value: &Value| value.is_kwargs() || form.contains("%(");
    let args = args.iter().map(|arg| {
        if takes_names(arg) {
            Ok(arg.clone())
        } else {
            spelled(arg)
        }
    });
    format_filter(style, form, &args.collect::<Result<Vec<_>, _>>()?).map(Value::from)
}

fn mismatch(operator: &str, left: &Value, right: &Value) -> Error {
    invalid(format!(
        "tried to use {operator} on {} and {}",
        left.kind(),
        right.kind()
    ))
}

fn is_number(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Number | ValueKind::Bool)
}

fn whole(value: &Value) -> Option<i128> {
    let is_whole = value.is_integer() || value.kind() == ValueKind::Bool;
    is_whole.then(|| i128::try_from(value.clone()).ok())?
}

fn real(value: &Value) -> Result<f64, Error> {
    whole(value).map_or_else(|| f64::try_from(value.clone()), |number| Ok(number as f64))
}

fn integer(number: Option<i128>) -> Result<Value, Error> {
    let number = number.ok_or_else(|| invalid("an overflow or a division by zero"))?;
    Ok(i64::try_from(number).map_or(Value::from(number), Value::from))
}

fn add(left: &Value, right: &Value) -> Result<Value, Error> {
    let is_list = |value: &Value| matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable);
    if let (Some(first), Some(second)) = (left.as_str(), right.as_str()) {
        if left.is_safe() || right.is_safe() {
            return Ok(Value::from_safe_string(format!(
                "{}{}",
                escaped(left)?,
                escaped(right)?
            )));
        }
        Ok([first, second].concat().into())
    } else if is_list(left) && is_list(right) {
        let items = left.try_iter()?.chain(right.try_iter()?).collect();
        if tuples::is_tuple(left) {
            return tuples::tuple(items);
        }
        Ok(items)
    } else if let (Some(first), Some(second)) = (whole(left), whole(right)) {
        integer(first.checked_add(second))
    } else if is_number(left) && is_number(right) {
        Ok((real(left)? + real(right)?).into())
    } else {
        Err(mismatch(ADD, left, right))
    }
}

fn remainder(left: &Value, right: &Value) -> Result<Value, Error> {
    if let Some(form) = left.as_str() {
        let args = if tuples::is_tuple(right) {
            right.try_iter()?.collect()
        } else {
            vec![right.clone()]
        };
        formatted(FormatStyle::Printf, form, &args)
    } else if let (Some(first), Some(second)) = (whole(left), whole(right)) {
        integer(
            first
                .checked_rem(second)
                .and_then(|rest| (rest + second).checked_rem(second)),
        )
    } else if is_number(left) && is_number(right) {
        let (first, second) = (real(left)?, real(right)?);
        Ok((first - second * (first / second).floor()).into())
    } else {
        Err(mismatch(REMAINDER, left, right))
    }
}

pub fn add_to(environment: &mut Environment) {
    environment.add_global(NO_TEXT, "");
    environment.add_function(ADD, add);
    environment.add_function(REMAINDER, remainder);
    environment.add_function(CONCAT, |left: &Value, right: &Value| {
        Ok::<_, Error>(python_text::str(left)? + &python_text::str(right)?)
    });
    // A loop over a text must know its length.
    environment.add_function(ITEMS, |value: Value| match value.as_str() {
        Some(text) => budget::make_items(text.len()).map(|()| text.chars().collect()),
        None => Ok(value),
    });
}
