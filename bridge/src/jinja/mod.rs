//! What `minijinja` needs in order to render as Jinja2 does in transformers.

pub mod budget;
pub mod compile;
mod costs;
mod filters;
mod meters;
mod methods;
mod operators;
mod python_text;
mod tuples;

use chrono::NaiveDateTime;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value};
use std::fmt::Write;

/// The variable that holds the time for `strftime_now`.
pub const CLOCK: &str = "rollmark_now";

fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// A Python function's arguments, each given by its place or its name. An absent one is none.
fn bind<const N: usize>(args: &[Value], names: [&str; N]) -> Result<[Value; N], Error> {
    let (placed, named): (&[Value], Kwargs) = minijinja::value::from_args(args)?;
    if placed.len() > N {
        return Err(ErrorKind::TooManyArguments.into());
    }
    let bound = std::array::from_fn(|i| {
        let by_name = || named.get(names[i]).unwrap_or(Value::from(()));
        placed.get(i).cloned().unwrap_or_else(by_name)
    });
    named.assert_all_used()?;
    Ok(bound)
}

fn raise_exception(message: Value) -> Result<Value, Error> {
    budget::weigh(&message)?;
    Err(invalid(message))
}

fn strftime_now(state: &State, format: &str) -> Result<String, Error> {
    budget::spend(format.len())?;
    let clock = state.lookup(CLOCK).unwrap_or_default().to_string();
    let now: NaiveDateTime = clock.parse().map_err(invalid)?;
    let mut text = String::new();
    write!(text, "{}", now.format(format))?;
    Ok(text)
}

fn add_tests(environment: &mut Environment) {
    environment.add_test("iterable", |value: &Value| {
        !value.is_none() && value.try_iter().is_ok()
    });
    environment.add_test("sequence", |value: &Value| {
        value.is_undefined() || value.len().is_some()
    });
    environment.add_test("number", |value: &Value| {
        matches!(value.kind(), ValueKind::Number | ValueKind::Bool)
    });
    environment.add_test("callable", |value: &Value| value.kind() == ValueKind::Plain);
}

pub fn environment(fuel: u64) -> Environment<'static> {
    let mut environment = Environment::new();
    minijinja_contrib::add_to_environment(&mut environment);
    environment.set_fuel(Some(fuel));
    environment.set_unknown_method_callback(methods::call);
    environment.set_formatter(|out, _, value| {
        costs::spell(value)?;
        Ok(out.write_str(&python_text::str(value)?)?)
    });
    environment.add_function("raise_exception", raise_exception);
    environment.add_function("strftime_now", strftime_now);
    operators::add_to(&mut environment);
    filters::add_to(&mut environment);
    tuples::add_to(&mut environment);
    add_tests(&mut environment);
    meters::add_to(&mut environment);
    environment
}
