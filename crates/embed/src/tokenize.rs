//! Text to token ids, cut into chunks that fit the model's window.

use std::ops::Range;
use std::path::Path;

use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::processors::bert::BertProcessing;

use crate::error::{Error, Result};
use crate::model_directory::ModelDirectory;
use crate::role::Role;

/// Part of the fingerprint: raise it when a text would be cut differently.
pub const CHUNKING_VERSION: u32 = 1;
/// A passage longer than this is cut even if the window is wider, and cut fine: one sentence is lost in the vector
/// of a page.
const WHOLE_PASSAGE_TOKENS: usize = 128;
const PASSAGE_CHUNK_TOKENS: usize = 48;
/// Repeated across a cut that had to fall inside a sentence.
const OVERLAP_TOKENS: usize = 16;
const SENTENCE_ENDS: [char; 9] = ['。', '！', '？', '；', '.', '!', '?', ';', '\n'];

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    lower_case: bool,
    window: usize,
    first: u32,
    last: u32,
    query_prefix: Vec<u32>,
    passage_prefix: Vec<u32>,
}

impl Tokenizer {
    pub fn load(directory: &ModelDirectory) -> Result<Self> {
        let (path, encoding_config) = (&directory.vocabulary, &directory.encoding_config);
        let mut inner = read(path, encoding_config.lower_case).map_err(|error| Error::file(path, error))?;
        inner.with_padding(None).with_truncation(None).map_err(Error::encoder)?;
        // A literal "[SEP]" in a user's text is text.
        inner.set_encode_special_tokens(true);
        if inner.get_vocab_size(false) > directory.config.vocab_size {
            return Err(Error::Unsupported("its tokenizer has more tokens than its weights".into()));
        }
        let &[first, last] = inner.encode("", true).map_err(Error::encoder)?.get_ids() else {
            return Err(Error::Unsupported("its tokenizer does not add a start and an end token".into()));
        };
        // bge-zh's tokenizer keeps capitals that its vocabulary lacks, which would make every such word [UNK].
        let lower_case = encoding_config.lower_case || inner.token_to_id("A").is_none();
        let (query_prefix, passage_prefix) = (Vec::new(), Vec::new());
        let mut tokenizer =
            Self { inner, lower_case, window: encoding_config.window, first, last, query_prefix, passage_prefix };
        tokenizer.query_prefix = tokenizer.tokens(encoding_config.query_prefix.trim_end())?.0;
        tokenizer.passage_prefix = tokenizer.tokens(encoding_config.passage_prefix.trim_end())?.0;
        if tokenizer.query_prefix.len().max(tokenizer.passage_prefix.len()) + 2 + OVERLAP_TOKENS
            > encoding_config.window
        {
            return Err(Error::Unsupported(format!("its window of {} tokens is too small", encoding_config.window)));
        }
        Ok(tokenizer)
    }

    /// One or more sequences, each ready for the encoder, that together cover the whole text.
    pub fn chunks(&self, text: &str, role: Role) -> Result<Vec<Vec<u32>>> {
        let prefix: &[u32] = match role {
            Role::Query => &self.query_prefix,
            Role::Passage => &self.passage_prefix,
            Role::Plain => &[],
        };
        let (tokens, ends_sentence) = self.tokens(text)?;
        let sequence = |range: Range<usize>| [&[self.first], prefix, &tokens[range], &[self.last]].concat();
        let room = self.window - 2 - prefix.len();
        let is_long_passage = role == Role::Passage && tokens.len() > room.min(WHOLE_PASSAGE_TOKENS);
        let size = if is_long_passage { room.min(PASSAGE_CHUNK_TOKENS) } else { room };
        Ok(cut(&ends_sentence, size).into_iter().map(sequence).collect())
    }

    /// The ids, and for each whether a sentence ends with it.
    fn tokens(&self, text: &str) -> Result<(Vec<u32>, Vec<bool>)> {
        let lowered = self.lower_case.then(|| text.to_lowercase());
        let text = lowered.as_deref().unwrap_or(text);
        let encoding = self.inner.encode(text, false).map_err(Error::encoder)?;
        let ends_sentence = encoding.get_offsets().iter().map(|&(_, end)| {
            text.split_at_checked(end).is_some_and(|(before, after)| {
                let inside_word = before.ends_with('.') && after.starts_with(|c: char| c.is_ascii_alphanumeric());
                (before.ends_with(SENTENCE_ENDS) && !inside_word) || after.starts_with(['\r', '\n'])
            })
        });
        Ok((encoding.get_ids().to_vec(), ends_sentence.collect()))
    }
}

fn read(path: &Path, lower_case: bool) -> tokenizers::Result<tokenizers::Tokenizer> {
    if path.ends_with("tokenizer.json") {
        return tokenizers::Tokenizer::from_file(path);
    }
    let mut tokenizer = tokenizers::Tokenizer::new(WordPiece::from_file(&path.to_string_lossy()).build()?);
    let special =
        |token: &str| tokenizer.token_to_id(token).map(|id| (token.to_owned(), id)).ok_or("no [CLS] or [SEP]");
    let processor = BertProcessing::new(special("[SEP]")?, special("[CLS]")?);
    tokenizer.with_normalizer(Some(BertNormalizer::new(true, true, None, lower_case)))?;
    tokenizer.with_pre_tokenizer(Some(BertPreTokenizer)).with_post_processor(Some(processor));
    Ok(tokenizer)
}

/// Ranges of at most `size` tokens that cover them all, ending with a sentence wherever one ends late enough.
fn cut(ends_sentence: &[bool], size: usize) -> Vec<Range<usize>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    while ends_sentence.len() - start > size {
        let limit = start + size;
        let sentence_end = (start + size / 2..limit).rfind(|&at| ends_sentence[at]).map(|at| at + 1);
        ranges.push(start..sentence_end.unwrap_or(limit));
        start = sentence_end.unwrap_or(limit - OVERLAP_TOKENS.min(size / 4));
    }
    ranges.push(start..ends_sentence.len());
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_follow_sentences_and_overlap_when_they_cannot() {
        let every_thirty: Vec<bool> = (1..=200).map(|count| count % 30 == 0).collect();
        assert_eq!(cut(&every_thirty, 100), [0..90, 90..180, 180..200]);
        assert_eq!(cut(&[false; 200], 100), [0..100, 84..184, 168..200]);
        assert_eq!(cut(&[false; 100], 100).len(), 1);
        assert_eq!(cut(&[], 100).len(), 1);
    }
}
