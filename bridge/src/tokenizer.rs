//! The `tokenizers` crate.

use crate::ffi::{Buffer, Status, Text, answer, borrow};
use tokenizers::{AddedToken, Model, OffsetType, PreTokenizer, Tokenizer};

#[unsafe(no_mangle)]
extern "C" fn rm_tokenizer_new(
    json: Text,
    added: Text,
    made: &mut *mut Tokenizer,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let mut tokenizer = Tokenizer::from_bytes(json.as_str()?)?;
        // A file saved after training can carry these; transformers ignores them too.
        tokenizer.with_padding(None).with_truncation(None)?;
        let mut added: Vec<AddedToken> = serde_json::from_str(added.as_str()?)?;
        let known = tokenizer.get_added_vocabulary().get_vocab();
        added.retain(|token| !known.contains_key(&token.content));
        if !added.is_empty() {
            tokenizer.add_tokens(added)?;
        }
        *made = Box::into_raw(Box::new(tokenizer));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_tokenizer_free(_tokenizer: Option<Box<Tokenizer>>) {}

#[unsafe(no_mangle)]
extern "C" fn rm_tokenizer_encode(
    tokenizer: &Tokenizer,
    text: Text,
    add_special: bool,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let encoding = tokenizer.encode_fast(text.as_str()?, add_special)?;
        let ids = encoding.get_ids().iter();
        Ok(ids.flat_map(|id| id.to_ne_bytes()).collect())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_tokenizer_encode_without(
    tokenizer: &Tokenizer,
    text: Text,
    dropped: u32,
    out: &mut Buffer,
) -> Status {
    answer(out, || {
        let (text, added) = (text.as_str()?, tokenizer.get_added_vocabulary());
        let mut parts = added.extract_and_normalize(tokenizer.get_normalizer(), text);
        parts.normalize(|part| {
            if part.get().chars().any(|letter| letter as u32 == dropped) {
                part.filter(|letter| letter as u32 != dropped);
            }
            Ok(())
        })?;
        if let Some(splitter) = tokenizer.get_pre_tokenizer() {
            splitter.pre_tokenize(&mut parts)?;
        }
        parts.tokenize(|part| tokenizer.get_model().tokenize(part.get()))?;
        let encoding = parts.into_encoding(None, 0, OffsetType::Byte)?;
        let tokens = encoding.get_ids().iter().zip(encoding.get_offsets());
        let words = tokens.flat_map(|(id, (start, _))| [*id, *start as u32]);
        Ok(words.flat_map(u32::to_ne_bytes).collect())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rm_tokenizer_decode(
    tokenizer: &Tokenizer,
    ids: *const u32,
    count: usize,
    skip_special: bool,
    out: &mut Buffer,
) -> Status {
    let ids = unsafe { borrow(ids, count) };
    answer(out, || {
        Ok(tokenizer.decode(ids, skip_special)?.into_bytes())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_tokenizer_piece(tokenizer: &Tokenizer, id: u32, out: &mut Buffer) -> Status {
    answer(out, || {
        Ok(tokenizer.id_to_token(id).unwrap_or_default().into_bytes())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rm_tokenizer_describe(tokenizer: &Tokenizer, out: &mut Buffer) -> Status {
    answer(out, || {
        let tokens = tokenizer.get_added_tokens_decoder();
        let added: Vec<&u32> = tokens.keys().collect();
        let special = tokens.values().filter(|token| token.special);
        let special: Vec<&String> = special.map(|token| &token.content).collect();
        let decoder = tokenizer.get_decoder();
        let description =
            serde_json::json!({"decoder": decoder, "added": added, "special": special});
        Ok(description.to_string().into_bytes())
    })
}
