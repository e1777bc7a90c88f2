//! The filters that `minijinja` lacks, or that differ from Jinja2's.

use super::operators::{escaped, formatted};
use super::python_text::{self, JsonStyle};
use super::{bind, budget, invalid, methods};
use minijinja::value::Rest;
use minijinja::{Environment, Error, FormatStyle, State, Value};

/// A number of spaces, or a text.
fn indentation(width: &Value) -> Option<String> {
    let spaces = || Some(" ".repeat(width.as_usize()?.min(1000)));
    width.as_str().map(str::to_owned).or_else(spaces)
}

fn tojson(value: &Value, args: Rest<Value>) -> Result<String, Error> {
    let [ensure_ascii, indent, separators, sort_keys] =
        bind(&args, ["ensure_ascii", "indent", "separators", "sort_keys"])?;
    let indent = indentation(&indent);
    let separators: Vec<String> = separators
        .try_iter()?
        .map(|item| item.to_string())
        .collect();
    let (comma, colon) = match separators.as_slice() {
        [comma, colon] => (comma.as_str(), colon.as_str()),
        [] if indent.is_some() => (",", ": "),
        [] => (", ", ": "),
        _ => return Err(invalid("separators must be a pair")),
    };
    let style = JsonStyle {
        indent,
        comma,
        colon,
        sort_keys: sort_keys.is_true(),
        ensure_ascii: ensure_ascii.is_true(),
    };
    style.dumps(value, 0)
}

fn length(value: &Value) -> Result<usize, Error> {
    if value.is_undefined() {
        return Ok(0);
    }
    minijinja::filters::length(value)
}

fn items(value: &Value) -> Result<Value, Error> {
    if value.is_undefined() {
        return Ok(Vec::<Value>::new().into());
    }
    super::tuples::each_as_tuple(minijinja::filters::items(value)?)
}

fn indent(text: &str, args: Rest<Value>) -> Result<String, Error> {
    let [width, first, blank] = bind(&args, ["width", "first", "blank"])?;
    let margin = indentation(&width).unwrap_or("    ".into());
    budget::make_room(margin.len().saturating_mul(text.lines().count() + 1))?;
    let with_margin = |(number, line): (usize, &str)| {
        let has_margin = match number {
            0 => first.is_true(),
            _ => blank.is_true() || !line.is_empty(),
        };
        [if has_margin { margin.as_str() } else { "" }, line].concat()
    };
    let lines: Vec<String> = format!("{text}\n")
        .lines()
        .enumerate()
        .map(with_margin)
        .collect();
    Ok(lines.join("\n"))
}

fn join(value: &Value, args: Rest<Value>) -> Result<String, Error> {
    let [separator, attribute] = bind(&args, ["d", "attribute"])?;
    let mut texts = Vec::new();
    for mut item in value.try_iter()? {
        for key in attribute
            .as_str()
            .into_iter()
            .flat_map(|path| path.split('.'))
        {
            item = item.get_item(&key.parse::<i64>().map_or(key.into(), Value::from))?;
        }
        texts.push(python_text::str(&item)?);
    }
    let separator = if separator.is_none() {
        "".into()
    } else {
        python_text::str(&separator)?
    };
    Ok(texts.join(&separator))
}

fn title(value: &Value) -> Result<String, Error> {
    let text = python_text::str(value)?;
    let words =
        text.split_inclusive(|letter: char| letter.is_whitespace() || "-({[<".contains(letter));
    let capitalized = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_uppercase() + &rest.to_lowercase()
    };
    Ok(words.map(capitalized).collect())
}

fn number(value: &Value) -> Option<f64> {
    match value.as_str() {
        Some(text) => text.trim().parse().ok(),
        None => f64::try_from(value.clone()).ok(),
    }
}

fn int(state: &State, value: &Value, args: Rest<Value>) -> Result<Value, Error> {
    let [fallback] = bind(&args, ["default"])?;
    let exact = minijinja::filters::int(state, value)
        .ok()
        .filter(|_| !value.is_none());
    let read = exact.or_else(|| Some((number(value)? as i64).into()));
    Ok(read.unwrap_or(if fallback.is_none() {
        0.into()
    } else {
        fallback
    }))
}

fn float(value: &Value, args: Rest<Value>) -> Result<Value, Error> {
    let [fallback] = bind(&args, ["default"])?;
    let fallback = if fallback.is_none() {
        0.0.into()
    } else {
        fallback
    };
    Ok(number(value).map_or(fallback, Value::from))
}

fn round(value: &Value, args: Rest<Value>) -> Result<Value, Error> {
    let [precision, method] = bind(&args, ["precision", "method"])?;
    let (real, places) = (
        f64::try_from(value.clone())?,
        precision.as_usize().unwrap_or(0).min(99),
    );
    let scale = 10_f64.powi(places as i32);
    Ok(match method.as_str() {
        Some("ceil") => ((real * scale).ceil() / scale).into(),
        Some("floor") => ((real * scale).floor() / scale).into(),
        _ if value.is_integer() => value.clone(),
        _ => format!("{real:.places$}")
            .parse::<f64>()
            .map_err(invalid)?
            .into(),
    })
}

/// Each of these filters is a method of the value's text.
fn add_text_filters(environment: &mut Environment) {
    let same = ["capitalize", "center", "lower", "replace", "upper"].map(|name| (name, name));
    for (filter, method) in same.into_iter().chain([("trim", "strip")]) {
        environment.add_filter(
            filter,
            move |state: &State, value: &Value, args: Rest<Value>| {
                let text = python_text::str(value)?;
                let text = methods::call(state, &text.into(), method, &args)?;
                Ok::<_, Error>(if value.is_safe() {
                    Value::from_safe_string(text.to_string())
                } else {
                    text
                })
            },
        );
    }
}

pub fn add_to(environment: &mut Environment) {
    add_text_filters(environment);
    environment.add_filter("count", length);
    environment.add_filter("e", escaped);
    environment.add_filter("escape", escaped);
    environment.add_filter("float", float);
    environment.add_filter("format", |form: &str, args: Rest<Value>| {
        formatted(FormatStyle::Printf, form, &args)
    });
    environment.add_filter("indent", indent);
    environment.add_filter("int", int);
    environment.add_filter("items", items);
    environment.add_filter("join", join);
    environment.add_filter("length", length);
    environment.add_filter("round", round);
    environment.add_filter("safe", |value: &Value| {
        python_text::str(value).map(Value::from_safe_string)
    });
    environment.add_filter("string", |value: &Value| match value.as_str() {
        Some(_) => Ok(value.clone()),
        None => python_text::str(value).map(Value::from),
    });
    environment.add_filter("title", title);
    environment.add_filter("tojson", tojson);
}
