//! Compiles a template, with our own functions in place of the steps that differ from Python's.

use super::{invalid, meters, operators, tuples};
use minijinja::machinery::{
    CompiledTemplate, Instruction, Instructions, TemplateConfig, Token, WhitespaceConfig, tokenize,
};
use minijinja::{AutoEscape, Error};
use std::sync::Arc;

const MOST_SOURCE_BYTES: usize = 1 << 20;
const MOST_PARTS: usize = 2000;

const WHITESPACE: WhitespaceConfig = WhitespaceConfig {
    keep_trailing_newline: false,
    lstrip_blocks: true,
    trim_blocks: true,
};

fn ends_with_raw_tag(text: &str) -> bool {
    let before_word = text
        .strip_suffix("%}")
        .and_then(|tag| tag.trim_end().strip_suffix("raw"));
    before_word.is_some_and(|tag| tag.trim_end().trim_end_matches(['-', '+']).ends_with("{%"))
}

/// The source, in words that `minijinja` reads as Jinja2 reads the original.
pub fn translated(source: &str) -> String {
    let source = source.replace("\r\n", "\n");
    let mut result = String::new();
    let mut copied = 0;
    let mut follows_block_start = false;
    let mut starts_argument = false;
    let tokens: Vec<_> = tokenize(&source, false, Default::default(), WHITESPACE)
        .map_while(Result::ok)
        .collect();
    let tuple_brackets = tuples::brackets_in(&tokens);
    for (token, span) in tokens {
        let is_of_tuple = tuple_brackets.contains(&span.start_offset);
        let (start, end) = (span.start_offset as usize, span.end_offset as usize);
        let text = &source[start..end];
        let replacement = match token {
            // transformers' block only marks the assistant's text.
            Token::Ident("generation" | "endgeneration") if follows_block_start => {
                Some(text.replace("generation", "with"))
            }
            // Jinja2 does not trim the newline after this one tag.
            Token::TemplateData(_)
                if text.starts_with('\n') && ends_with_raw_tag(&source[..start]) =>
            {
                Some(format!("\n{text}"))
            }
            // The compiler would work out a product of constants, with no limits.
            Token::Mul if !starts_argument => Some(format!("* {} *", meters::ONE)),
            // It would also work these out, by rules that are not Python's.
            Token::Mod => Some(format!("* {} %", meters::ONE)),
            Token::Tilde => Some(format!("~ {} ~", operators::NO_TEXT)),
            Token::ParenOpen if is_of_tuple => Some(format!(" {}([", tuples::MAKE)),
            Token::ParenClose if is_of_tuple => Some("])".into()),
            _ => None,
        };
        if let Some(replacement) = replacement {
            result += &source[copied..start];
            result += &replacement;
            copied = end;
        }
        starts_argument = matches!(token, Token::ParenOpen | Token::Comma);
        follows_block_start = matches!(token, Token::BlockStart);
    }
    result + &source[copied..]
}

/// The parser and the compiler recurse along an expression and along a chain of `elif`s.
pub fn check_size(source: &str) -> Result<(), Error> {
    let (mut in_tag, mut branches) = (0, 0);
    for (token, _) in tokenize(source, false, Default::default(), WHITESPACE).map_while(Result::ok)
    {
        in_tag += 1;
        match token {
            Token::BlockStart | Token::VariableStart => in_tag = 0,
            Token::Ident("elif") => branches += 1,
            Token::Ident(name) if name.len() > MOST_PARTS => {
                return Err(invalid("a name is too long"));
            }
            _ => {}
        }
        if source.len() > MOST_SOURCE_BYTES || in_tag.max(branches) > MOST_PARTS {
            return Err(invalid("the template is too large"));
        }
    }
    Ok(())
}

fn as_in_python<'a>(step: &Instruction<'a>) -> Vec<Instruction<'a>> {
    let call = Instruction::CallFunction;
    match step {
        Instruction::Add => vec![call(operators::ADD, Some(2))],
        Instruction::Rem => vec![call(operators::REMAINDER, Some(2))],
        Instruction::StringConcat => vec![call(operators::CONCAT, Some(2))],
        Instruction::PushLoop(_) => vec![call(operators::ITEMS, Some(1)), step.clone()],
        _ => vec![step.clone()],
    }
}

/// A step cannot be inserted, so one that becomes several takes a detour past the program's end.
fn patch(steps: &mut Instructions) {
    let end = steps.add(Instruction::Jump(u32::MAX));
    for place in 0..end {
        let Some(step) = steps.get(place) else { break };
        let detour = [
            meters::before(step),
            as_in_python(step),
            meters::after(step),
        ]
        .concat();
        if detour.len() == 1 {
            continue;
        }
        let line = steps.get_line(place).unwrap_or(0) as u16;
        let mut start = None;
        for step in detour.into_iter().chain([Instruction::Jump(place + 1)]) {
            start.get_or_insert(steps.add_with_line(step, line));
        }
        if let (Some(step), Some(start)) = (steps.get_mut(place), start) {
            *step = Instruction::Jump(start);
        }
    }
}

pub fn compiled(translated: &str) -> Result<CompiledTemplate<'_>, Error> {
    let config = TemplateConfig {
        syntax_config: Default::default(),
        ws_config: WHITESPACE,
        default_auto_escape: Arc::new(|_| AutoEscape::None),
    };
    let mut template = CompiledTemplate::new("chat template", translated, &config)?;
    patch(&mut template.instructions);
    template.blocks.values_mut().for_each(patch);
    Ok(template)
}
