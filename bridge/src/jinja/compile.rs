//! Compiles a template, with our own functions in place of the steps that differ from Python's.

use super::operators;
use minijinja::machinery::{
    CompiledTemplate, Instruction, Instructions, TemplateConfig, Token, WhitespaceConfig, tokenize,
};
use minijinja::{AutoEscape, Error};
use std::sync::Arc;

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
    for (token, span) in
        tokenize(&source, false, Default::default(), WHITESPACE).map_while(Result::ok)
    {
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
            _ => None,
        };
        if let Some(replacement) = replacement {
            result += &source[copied..start];
            result += &replacement;
            copied = end;
        }
        follows_block_start = matches!(token, Token::BlockStart);
    }
    result + &source[copied..]
}

/// A step cannot be inserted, so a loop starts with a detour past the program's end.
fn patch(steps: &mut Instructions) {
    let end = steps.add(Instruction::Jump(u32::MAX));
    for place in 0..end {
        let patched = match steps.get(place) {
            Some(Instruction::Add) => Instruction::CallFunction(operators::ADD, Some(2)),
            Some(Instruction::Rem) => Instruction::CallFunction(operators::REMAINDER, Some(2)),
            Some(Instruction::StringConcat) => {
                Instruction::CallFunction(operators::CONCAT, Some(2))
            }
            Some(&Instruction::PushLoop(flags)) => {
                let detour = steps.add(Instruction::CallFunction(operators::ITEMS, Some(1)));
                steps.add(Instruction::PushLoop(flags));
                steps.add(Instruction::Jump(place + 1));
                Instruction::Jump(detour)
            }
            _ => continue,
        };
        if let Some(step) = steps.get_mut(place) {
            *step = patched;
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
    Ok(template)
}
