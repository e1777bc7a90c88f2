//! The `minijinja` crate.

use crate::ffi::{Buffer, Failure, Status, Text, answer};
use crate::jinja::{self, budget, compile};
use minijinja::machinery::{CompiledTemplate, Vm, make_string_output};
use minijinja::{AutoEscape, Environment, ErrorKind, Value, context};
use self_cell::self_cell;

/// Instructions for one rendering: a few seconds' worth, far above any real conversation.
const FUEL: u64 = 100_000_000;
/// A trial has one part in this many of each limit.
const TRIAL_PARTS: usize = 16;

self_cell!(
    struct Compiled {
        owner: String,
        #[covariant]
        dependent: CompiledTemplate,
    }
);

struct Template {
    environment: Environment<'static>,
    trial_environment: Environment<'static>,
    compiled: Compiled,
}

#[unsafe(no_mangle)]
extern "C" fn rm_template_new(source: Text, made: &mut *mut Template, out: &mut Buffer) -> Status {
    answer(out, || {
        compile::check_size(source.as_str()?)?;
        let source = compile::translated(source.as_str()?);
        let compiled = Compiled::try_new(source, |source| compile::compiled(source))?;
        *made = Box::into_raw(Box::new(Template {
            environment: jinja::environment(FUEL),
            trial_environment: jinja::environment(FUEL / TRIAL_PARTS as u64),
            compiled,
        }));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_template_free(_template: Option<Box<Template>>) {}

#[unsafe(no_mangle)]
extern "C" fn rm_template_render(
    template: &Template,
    variables: Text,
    now: Text,
    is_trial: bool,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let variables: Value = serde_json::from_str(variables.as_str()?)?;
        let clock = Value::from_iter([(jinja::CLOCK, now.as_str()?)]);
        let compiled = template.compiled.borrow_dependent();
        let mut text = String::new();
        let (environment, parts) = match is_trial {
            true => (&template.trial_environment, TRIAL_PARTS),
            false => (&template.environment, 1),
        };
        budget::start(&variables, parts);
        let outcome = Vm::new(environment).eval(
            &compiled.instructions,
            context!(..variables, ..clock),
            &compiled.blocks,
            &mut make_string_output(&mut text),
            AutoEscape::None,
        );
        match outcome.and_then(|_| budget::check_size(text.len())) {
            Ok(()) => Ok(text.into_bytes()),
            Err(error) if error.kind() == ErrorKind::OutOfFuel => {
                let cause = error.detail().unwrap_or(budget::TOO_MUCH_WORK);
                Err(Failure(Status::OverLimit, cause.into()))
            }
            Err(error) => Err(error.into()),
        }
    })
}
