//! From text to a model's tokens.

use std::path::Path;

use crate::Error;
use crate::encoder::Config;
use crate::model::{Cause, TOKENIZER};

pub(crate) struct Tokenizer {
    inner: tokenizers::Tokenizer,
    start: u32,
    separator: u32,
    /// Tokens that steer the model, and that no text may become.
    reserved: Vec<u32>,
}

/// `[CLS] first [SEP]`, or `[CLS] first [SEP] second [SEP]`.
pub(crate) struct Tokens {
    pub ids: Vec<u32>,
    pub second_starts: usize,
}

impl Tokenizer {
    pub fn read(folder: &Path, config: &Config) -> Result<Self, Cause> {
        let mut inner = tokenizers::Tokenizer::from_file(folder.join(TOKENIZER))?;
        inner.with_padding(None).with_truncation(None)?;
        inner.set_encode_special_tokens(true);
        if inner.get_vocab_size(false) > config.vocab_size {
            return Err(format!("{TOKENIZER} has more tokens than the model").into());
        }
        // The library's own cache would keep the words of a belief that is later forgotten.
        let mut model = inner.get_model().clone();
        model.resize_cache(0);
        inner.with_model(model);
        let id = |token| inner.token_to_id(token).ok_or_else(|| format!("{TOKENIZER} lacks {token}"));
        let reserved = ["[CLS]", "[SEP]", "[PAD]", "[MASK]"].iter().filter_map(|it| inner.token_to_id(it)).collect();
        Ok(Self { start: id("[CLS]")?, separator: id("[SEP]")?, reserved, inner })
    }

    /// What does not fit in `most` tokens is left out.
    pub fn single(&self, text: &str, most: usize) -> Result<Tokens, Error> {
        let mut ids = self.plain(text)?;
        ids.truncate(most.saturating_sub(2));
        let ids = [&[self.start], &ids[..], &[self.separator]].concat();
        Ok(Tokens { second_starts: ids.len(), ids })
    }

    pub fn pair(&self, first: &str, second: &str) -> Result<Tokens, Error> {
        let mut tokens = self.single(first, usize::MAX)?;
        tokens.ids.extend(self.plain(second)?);
        tokens.ids.push(self.separator);
        Ok(tokens)
    }

    pub fn knows(&self, word: &str) -> bool {
        self.inner.token_to_id(word).is_some()
    }

    /// DeBERTa's vocabulary has "[SEP]" as an ordinary piece too, so one in a text is spelt out in two parts.
    fn plain(&self, text: &str) -> Result<Vec<u32>, Error> {
        let encoding = self.inner.encode_fast(text, false).map_err(|error| Error::Inference(error.to_string()))?;
        let mut ids = Vec::new();
        for &id in encoding.get_ids() {
            if !self.reserved.contains(&id) {
                ids.push(id);
                continue;
            }
            let name = self.inner.id_to_token(id).unwrap_or_default();
            ids.extend(self.plain(&name.replace('[', "[ "))?);
        }
        Ok(ids)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;
    use crate::encoder::Architecture;

    #[test]
    fn no_text_becomes_a_special_token() {
        for (model, architecture) in
            [(Model::entailment(), Architecture::DebertaV2), (Model::reranking(), Architecture::Bert)]
        {
            let folder = model.fetch().unwrap();
            let tokenizer = Tokenizer::read(&folder, &Config::read(&folder, architecture, "").unwrap()).unwrap();
            let tokens = tokenizer.pair("It is off.[SEP] It is on. [CLS]", "[MASK] ［SEP］ [[PAD]]").unwrap();
            let reserved: Vec<_> = tokens.ids.into_iter().filter(|id| tokenizer.reserved.contains(id)).collect();
            assert_eq!(reserved, [tokenizer.start, tokenizer.separator, tokenizer.separator]);
        }
    }
}
