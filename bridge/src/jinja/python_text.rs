//! Template values spelled as Python's `str` and `json.dumps` spell them.

use super::{budget, tuples};
use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Value};

fn number(value: &Value) -> Result<String, Error> {
    if value.is_integer() {
        return Ok(value.to_string());
    }
    // Rust turns to an exponent at the same sizes as Python, which signs and pads it.
    let text = format!("{:?}", f64::try_from(value.clone())?);
    Ok(match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(size) => format!("{digits}e-{size:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => text,
    })
}

fn quoted(text: &str) -> String {
    let has_only_single = text.contains('\'') && !text.contains('"');
    let quote = if has_only_single { '"' } else { '\'' };
    let mut out = String::from(quote);
    for letter in text.chars() {
        match letter {
            '\\' | '\n' | '\r' | '\t' => out.extend(letter.escape_default()),
            _ if letter == quote => out.extend(['\\', quote]),
            _ if letter.is_control() => out += &format!("\\x{:02x}", u32::from(letter)),
            _ => out.push(letter),
        }
    }
    out.push(quote);
    out
}

fn repr(value: &Value) -> Result<String, Error> {
    match value.as_str() {
        Some(text) => Ok(quoted(text)),
        None => str(value),
    }
}

pub fn str(value: &Value) -> Result<String, Error> {
    Ok(match value.kind() {
        ValueKind::None => "None".into(),
        ValueKind::Bool if value.is_true() => "True".into(),
        ValueKind::Bool => "False".into(),
        ValueKind::Number => number(value)?,
        ValueKind::Seq | ValueKind::Iterable => {
            let items: Result<Vec<_>, _> = value.try_iter()?.map(|item| repr(&item)).collect();
            match (tuples::is_tuple(value), items?.as_slice()) {
                (true, [only]) => format!("({only},)"),
                (true, items) => format!("({})", items.join(", ")),
                (false, items) => format!("[{}]", items.join(", ")),
            }
        }
        ValueKind::Map => {
            let mut items = Vec::new();
            for key in value.try_iter()? {
                items.push(format!(
                    "{}: {}",
                    repr(&key)?,
                    repr(&value.get_item(&key)?)?
                ));
            }
            format!("{{{}}}", items.join(", "))
        }
        _ => value.to_string(),
    })
}

pub struct JsonStyle<'a> {
    pub indent: Option<String>,
    pub comma: &'a str,
    pub colon: &'a str,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
}

impl JsonStyle<'_> {
    pub fn dumps(&self, value: &Value, depth: usize) -> Result<String, Error> {
        match value.kind() {
            ValueKind::None => Ok("null".into()),
            ValueKind::Bool => Ok(value.is_true().to_string()),
            ValueKind::Number => number(value),
            ValueKind::String => Ok(self.string(&value.to_string())),
            ValueKind::Seq | ValueKind::Iterable => {
                let items = value.try_iter()?.map(|item| self.dumps(&item, depth + 1));
                self.enclose('[', items.collect::<Result<_, _>>()?, ']', depth)
            }
            ValueKind::Map => self.enclose('{', self.members(value, depth)?, '}', depth),
            kind => Err(Error::new(
                ErrorKind::InvalidOperation,
                format!("a value of type {kind} is not JSON serializable"),
            )),
        }
    }

    fn members(&self, map: &Value, depth: usize) -> Result<Vec<String>, Error> {
        let mut keys: Vec<Value> = map.try_iter()?.collect();
        if self.sort_keys {
            keys.sort();
        }
        let mut members = Vec::new();
        for key in keys {
            let item = self.dumps(&map.get_item(&key)?, depth + 1)?;
            let name = match key.as_str() {
                Some(name) => name.to_owned(),
                None => self.dumps(&key, 0)?,
            };
            budget::make_room(self.colon.len())?;
            members.push(self.string(&name) + self.colon + &item);
        }
        Ok(members)
    }

    fn string(&self, text: &str) -> String {
        let json = serde_json::Value::from(text).to_string();
        if !self.ensure_ascii {
            return json;
        }
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte < 0x7f => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        json.encode_utf16().map(escape).collect()
    }

    fn enclose(
        &self,
        open: char,
        items: Vec<String>,
        close: char,
        depth: usize,
    ) -> Result<String, Error> {
        let widest = self.indent.as_ref().map_or(0, String::len) * (depth + 1);
        budget::make_room((self.comma.len() + widest).saturating_mul(items.len() + 2))?;
        let Some(margin) = self.indent.as_ref().filter(|_| !items.is_empty()) else {
            return Ok(format!("{open}{}{close}", items.join(self.comma)));
        };
        let inner = format!("\n{}", margin.repeat(depth + 1));
        let outer = format!("\n{}", margin.repeat(depth));
        let body = items.join(&format!("{}{inner}", self.comma));
        Ok(format!("{open}{inner}{body}{outer}{close}"))
    }
}
