//! What each kind of step pays before it runs. A step whose result can be far larger than its
//! operands first checks that there is room for it.

use super::budget::{self, BULK, ITEM_BYTES, make_items, make_room, spend, weigh};
use minijinja::value::ValueKind;
use minijinja::{Error, FormatStyle, Value};

type Paid = Result<(), Error>;

/// The bytes of a text, or the items of anything else.
fn length(value: &Value) -> usize {
    let of_other = || value.len().unwrap_or(0);
    value.as_str().map_or_else(of_other, str::len)
}

fn total_weight(values: &[Value]) -> Result<usize, Error> {
    values.iter().map(weigh).sum()
}

/// For a step that compares, hashes or copies all that its operands hold.
pub fn scan(values: &[Value]) -> Paid {
    spend(total_weight(values)? / BULK)
}

/// For a step that may look at each letter of all that its operands hold.
pub fn study(values: &[Value]) -> Paid {
    spend(total_weight(values)?)
}

/// For a step that writes a value as text.
pub fn spell(value: &Value) -> Paid {
    let pay = if value.as_str().is_some() {
        scan
    } else {
        study
    };
    pay(std::slice::from_ref(value))
}

/// For a step that does not look into the items of its operands.
pub fn touch(values: &[Value]) -> Paid {
    values.iter().try_for_each(|value| match value.kind() {
        ValueKind::String => spend(length(value) / BULK),
        ValueKind::Iterable => spend(length(value) / 8),
        _ => Ok(()),
    })
}

/// A function may copy a mapping, which hashes its keys.
pub fn call(args: &[Value]) -> Paid {
    for map in args.iter().filter(|arg| arg.kind() == ValueKind::Map) {
        map.try_iter()
            .into_iter()
            .flatten()
            .try_for_each(|key| scan(&[key]))?;
    }
    touch(args)
}

pub fn spread(lists: &[Value]) -> Paid {
    make_items(lists.iter().map(length).sum())
}

pub fn add(operands: &[Value]) -> Paid {
    match operands {
        [left, _] if left.as_object().is_some() => spread(operands),
        // Beside a safe text, the other is escaped.
        _ if operands.iter().any(Value::is_safe) => study(operands),
        _ => touch(operands),
    }
}

pub fn multiply(left: &Value, right: &Value) -> Paid {
    for (repeated, times) in [(left, right), (right, left)] {
        let times = times.as_usize().unwrap_or(0);
        if repeated.as_str().is_some() {
            budget::check_size(length(repeated).saturating_mul(times))?;
        } else if repeated.as_object().is_some() {
            make_items(length(repeated).max(1).saturating_mul(times))?;
        }
    }
    Ok(())
}

pub fn compare(operands: &[Value]) -> Paid {
    match operands.iter().all(|value| value.as_object().is_some()) {
        true => scan(operands),
        false => touch(operands),
    }
}

pub fn contains(item: &Value, container: &Value) -> Paid {
    match container.kind() {
        ValueKind::Map => scan(std::slice::from_ref(item)),
        // The item is written as text, and a search is slower than a comparison.
        ValueKind::String => spell(item).and_then(|()| spend(length(container) / 8)),
        _ => scan(&[item.clone(), container.clone()]),
    }
}

pub fn slice(value: &Value) -> Paid {
    spend(length(value) / 4)
}

pub fn test(name: &str, args: &[Value]) -> Paid {
    match (name, args) {
        ("in", [item, container]) => contains(item, container),
        ("lower" | "upper" | "startingwith" | "endingwith" | "filter" | "test", _) => study(args),
        _ if args.len() == 1 => touch(args),
        _ => compare(args),
    }
}

/// Letters to strip are searched for each letter of the text.
fn strip(text: &Value, args: &[Value]) -> Paid {
    let letters: usize = args.iter().map(length).sum();
    spend(length(text).saturating_mul(letters) / 16)
}

pub fn filter(name: &str, value: &Value, args: &[Value]) -> Paid {
    let operand = std::slice::from_ref(value);
    match name {
        "count" | "d" | "default" | "first" | "last" | "length" => return touch(operand),
        "trim" => strip(value, args)?,
        "batch" | "slice" => {
            let count = args.first().and_then(Value::as_usize).unwrap_or(0);
            make_items(count.saturating_add(length(value)).saturating_mul(4))?;
        }
        "join" => make_room(length(value).saturating_mul(total_weight(args)? + ITEM_BYTES))?,
        "pprint" => make_room(weigh(value)?.saturating_mul(ITEM_BYTES))?,
        _ => {}
    }
    match name {
        // These pass the items on, and use their arguments once for each.
        "list" | "map" | "reject" | "rejectattr" | "reverse" | "select" | "selectattr" => {
            scan(operand)?
        }
        "groupby" | "join" | "max" | "min" | "sort" | "sum" | "unique" => study(operand)?,
        _ => return study(operand).and_then(|()| study(args)),
    }
    make_items(length(value))?;
    spend(length(value).saturating_mul(total_weight(args)?) / 8)
}

pub fn method(name: &str, value: &Value, args: &[Value]) -> Paid {
    let operand = std::slice::from_ref(value);
    study(args)?;
    match (value.kind(), name) {
        (ValueKind::Map, _) => Ok(()),
        (ValueKind::String, "startswith" | "endswith") => touch(operand),
        (ValueKind::String, "strip" | "lstrip" | "rstrip") => {
            study(operand).and_then(|()| strip(value, args))
        }
        (ValueKind::String, "join") => {
            let items: usize = args.iter().map(length).sum();
            make_room(items.saturating_mul(length(value)))?;
            spend(items)
        }
        _ => study(operand),
    }
}

/// The start of `text`, as far as it may give a field's width and precision.
fn field_in(style: FormatStyle, text: &str) -> &str {
    let end = match style {
        FormatStyle::Printf => {
            let after_key = text.strip_prefix('(').and_then(|_| text.find(')'));
            let from = after_key.unwrap_or(0);
            text[from..].find(char::is_alphabetic).map(|end| from + end)
        }
        // A brace in a key, or as the filling, does not end the field.
        FormatStyle::StrFormat => text
            .find('}')
            .filter(|&end| !text[..end].contains('[') && !text[..end].ends_with(':')),
    };
    &text[..end.unwrap_or(text.len())]
}

/// Any field may take the largest argument, and be padded to any number that it names.
pub fn format(style: FormatStyle, form: &str, args: &[Value]) -> Paid {
    let (opening, literal) = match style {
        FormatStyle::Printf => ('%', "%%"),
        FormatStyle::StrFormat => ('{', "{{"),
    };
    let mut largest = 0;
    for arg in args {
        largest = largest.max(weigh(arg)?);
    }
    let form = form.replace(literal, "");
    let mut bytes: usize = 0;
    for (at, _) in form.match_indices(opening) {
        let field = field_in(style, &form[at + 1..]);
        spend(field.len() + largest / BULK)?;
        let numbers = field.split(|letter: char| !letter.is_ascii_digit());
        let widths = numbers.filter_map(|number| number.parse::<usize>().ok());
        bytes = widths.fold(bytes.saturating_add(largest), usize::saturating_add);
    }
    make_room(bytes)
}
