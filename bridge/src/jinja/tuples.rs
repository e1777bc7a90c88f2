//! Python's tuples, which `minijinja` reads as lists. They print otherwise, and `%` spreads them.

use minijinja::machinery::{Span, Token};
use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Environment, Error, Value};
use std::collections::HashSet;
use std::sync::Arc;

/// The function that makes one from a list.
pub const MAKE: &str = "rollmark_tuple";

#[derive(Debug)]
struct Tuple(Vec<Value>);

impl Object for Tuple {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.len())
    }
}

pub fn is_tuple(value: &Value) -> bool {
    value.downcast_object_ref::<Tuple>().is_some()
}

pub fn tuple(items: Value) -> Result<Value, Error> {
    Ok(Value::from_object(Tuple(items.try_iter()?.collect())))
}

/// For the pairs of a dict.
pub fn each_as_tuple(pairs: Value) -> Result<Value, Error> {
    pairs.try_iter()?.map(tuple).collect()
}

/// Whether a bracket after this token starts a value, and not a call's arguments.
fn precedes_value(token: &Token) -> bool {
    match token {
        Token::Ident(word) => ["in", "and", "or", "not", "if", "elif", "else"].contains(word),
        Token::ParenClose | Token::BracketClose => false,
        _ => true,
    }
}

/// The offsets of the brackets around each tuple. The targets of `for` and `set` are none.
pub fn brackets_in(tokens: &[(Token, Span)]) -> HashSet<u32> {
    let mut found = HashSet::new();
    // For each open bracket: its offset if it may start a tuple, and whether it holds a comma.
    let mut open: Vec<(Option<u32>, bool)> = Vec::new();
    let mut in_targets = false;
    for ((before, _), (token, span)) in tokens.iter().zip(tokens.iter().skip(1)) {
        match token {
            Token::Ident("for" | "set") if matches!(before, Token::BlockStart) => in_targets = true,
            Token::Ident("in") | Token::Assign | Token::BlockEnd => in_targets = false,
            Token::ParenOpen if precedes_value(before) && !in_targets => {
                open.push((Some(span.start_offset), false));
            }
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => open.push((None, false)),
            Token::Comma => open.iter_mut().rev().take(1).for_each(|last| last.1 = true),
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                if let Some((Some(start), has_comma)) = open.pop()
                    && (has_comma || matches!(before, Token::ParenOpen))
                {
                    found.extend([start, span.start_offset]);
                }
            }
            _ => {}
        }
    }
    found
}

pub fn add_to(environment: &mut Environment) {
    environment.add_function(MAKE, tuple);
    environment.add_filter("dictsort", |value: &Value, options| {
        each_as_tuple(minijinja::filters::dictsort(value, options)?)
    });
}
