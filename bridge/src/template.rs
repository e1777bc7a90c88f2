//! The `minijinja` crate.

use crate::ffi::{Buffer, Status, Text, answer};
use crate::jinja::{self, compile};
use minijinja::machinery::{Vm, make_string_output};
use minijinja::{AutoEscape, Environment, Value, context};

/// Its compiled form borrows from the source, so each rendering compiles it again.
struct Template {
    environment: Environment<'static>,
    source: String,
}

#[unsafe(no_mangle)]
extern "C" fn rm_template_new(source: Text, made: &mut *mut Template, out: &mut Buffer) -> Status {
    answer(out, || {
        let source = compile::translated(source.as_str()?);
        compile::compiled(&source)?;
        let environment = jinja::environment();
        *made = Box::into_raw(Box::new(Template {
            environment,
            source,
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
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let variables: Value = serde_json::from_str(variables.as_str()?)?;
        let clock = Value::from_iter([(jinja::CLOCK, now.as_str()?)]);
        let compiled = compile::compiled(&template.source)?;
        let mut text = String::new();
        Vm::new(&template.environment).eval(
            &compiled.instructions,
            context!(..variables, ..clock),
            &compiled.blocks,
            &mut make_string_output(&mut text),
            AutoEscape::None,
        )?;
        Ok(text.into_bytes())
    })
}
