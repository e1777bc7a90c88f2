//! Python's methods, where `minijinja_contrib` lacks them or differs. It counts bytes, for one.

use super::operators::formatted;
use super::{bind, budget, invalid, python_text};
use minijinja::value::ValueKind;
use minijinja::{Error, FormatStyle, State, Value};
use minijinja_contrib::pycompat::unknown_method_callback;

/// Python also takes the four separators among the control characters for white space.
fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

fn text_of(value: &Value) -> Result<&str, Error> {
    value
        .as_str()
        .ok_or_else(|| invalid(format!("expected a string, not {}", value.kind())))
}

fn find(text: &str, name: &str, args: &[Value]) -> Result<Value, Error> {
    let [wanted, start, end] = bind(args, ["sub", "start", "end"])?;
    let length = text.chars().count() as i64;
    let place = |given: &Value, fallback: i64| {
        let index = given.as_i64().unwrap_or(fallback);
        (if index < 0 { index + length } else { index }).max(0) as usize
    };
    let first = place(&start, 0);
    let part: String = text.chars().take(place(&end, length)).skip(first).collect();
    let wanted = text_of(&wanted)?;
    if name == "count" {
        return Ok(part.matches(wanted).count().into());
    }
    let found = if name.starts_with('r') {
        part.rfind(wanted)
    } else {
        part.find(wanted)
    };
    match found {
        Some(at) => Ok((first + part[..at].chars().count()).into()),
        None if name.ends_with("find") => Ok((-1).into()),
        None => Err(invalid("substring not found")),
    }
}

fn split(state: &State, text: &str, name: &str, args: &[Value]) -> Result<Value, Error> {
    let [separator, most] = bind(args, ["sep", "maxsplit"])?;
    if name == "split" {
        return unknown_method_callback(state, &text.into(), name, &[separator, most]);
    }
    let reversed = |text: &str| Value::from(text.chars().rev().collect::<String>());
    let separator = separator.as_str().map_or(Value::from(()), reversed);
    let parts = unknown_method_callback(state, &reversed(text), "split", &[separator, most])?;
    let parts: Vec<Value> = parts.try_iter()?.collect();
    Ok(parts
        .iter()
        .rev()
        .map(|part| reversed(&part.to_string()))
        .collect())
}

fn partition(text: &str, name: &str, separator: &str) -> Value {
    let is_from_right = name == "rpartition";
    let parts = match if is_from_right {
        text.rsplit_once(separator)
    } else {
        text.split_once(separator)
    } {
        Some((before, after)) => [before, separator, after],
        None if is_from_right => ["", "", text],
        None => [text, "", ""],
    };
    parts.into_iter().collect()
}

fn padded(text: &str, name: &str, args: &[Value]) -> Result<Value, Error> {
    let [width, fill] = bind(args, ["width", "fillchar"])?;
    let width = width.as_usize().unwrap_or(80).min(1 << 20);
    let missing = width.saturating_sub(text.chars().count());
    let fill = fill
        .as_str()
        .unwrap_or(if name == "zfill" { "0" } else { " " });
    budget::make_room(fill.len().saturating_mul(missing))?;
    let left = match name {
        "ljust" => 0,
        "center" => missing / 2 + (missing & width & 1),
        _ => missing,
    };
    Ok([&fill.repeat(left), text, &fill.repeat(missing - left)]
        .concat()
        .into())
}

fn replace(text: &str, args: &[Value]) -> Result<Value, Error> {
    let [old, new, count] = bind(args, ["old", "new", "count"])?;
    let count = count.as_usize().unwrap_or(usize::MAX);
    let (old, new) = (python_text::str(&old)?, python_text::str(&new)?);
    let found = text.matches(&old).take(count).count();
    budget::make_room(found.saturating_mul(new.len()))?;
    Ok(text.replacen(&old, &new, count).into())
}

fn of_text(state: &State, text: &str, name: &str, args: &[Value]) -> Result<Value, Error> {
    let first = || text_of(args.first().unwrap_or(&Value::UNDEFINED)).map(str::to_owned);
    let has = |test: fn(char) -> bool| text.chars().any(test);
    let strips_spaces = args.iter().all(Value::is_none);
    Ok(match name {
        "count" | "find" | "index" | "rfind" | "rindex" => find(text, name, args)?,
        "split" | "rsplit" => split(state, text, name, args)?,
        "partition" | "rpartition" => super::tuples::tuple(partition(text, name, &first()?))?,
        "center" | "ljust" | "rjust" | "zfill" => padded(text, name, args)?,
        "replace" => replace(text, args)?,
        "format" => formatted(FormatStyle::StrFormat, text, args)?,
        "removeprefix" => text.strip_prefix(&first()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(&first()?).unwrap_or(text).into(),
        "strip" if strips_spaces => text.trim_matches(is_space).into(),
        "lstrip" if strips_spaces => text.trim_start_matches(is_space).into(),
        "rstrip" if strips_spaces => text.trim_end_matches(is_space).into(),
        "islower" => (has(char::is_lowercase) && !has(char::is_uppercase)).into(),
        "isupper" => (has(char::is_uppercase) && !has(char::is_lowercase)).into(),
        "isalnum" | "isalpha" | "isdigit" | "isnumeric" | "isspace" if text.is_empty() => {
            false.into()
        }
        _ => unknown_method_callback(state, &text.into(), name, args)?,
    })
}

pub fn call(state: &State, value: &Value, name: &str, args: &[Value]) -> Result<Value, Error> {
    if let Some(text) = value.as_str() {
        return of_text(state, text, name, args);
    }
    match (value.kind(), name, args) {
        (ValueKind::Seq | ValueKind::Map, "copy", []) => Ok(value.clone()),
        (ValueKind::Map, "items", []) => {
            super::tuples::each_as_tuple(minijinja::filters::items(value)?)
        }
        (ValueKind::Seq, "index", [wanted]) => {
            let place = value.try_iter()?.position(|item| item == *wanted);
            place
                .map(Value::from)
                .ok_or_else(|| invalid("the item is not in the list"))
        }
        _ => unknown_method_callback(state, value, name, args),
    }
}
