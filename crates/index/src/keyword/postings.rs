//! The documents that have one term.

use smallvec::SmallVec;

use crate::doc::Doc;

/// A term in this many documents is common.
pub const COMMON: usize = 2_048;
/// The largest two-bit frequency, which means "this many or more".
const SATURATED_COUNT: u8 = 3;
const LINEAR_SEARCH_LENGTH: usize = 16;

#[derive(Clone, Copy)]
pub struct Posting {
    pub doc: Doc,
    pub count: f32,
}

#[derive(Clone, Default)]
pub struct Postings {
    /// Sorted by document.
    pub list: SmallVec<Posting, 2>,
    /// For a common term, two bits a document, so that a lookup needs no search of the list.
    frequencies: Option<Box<TermFrequencies>>,
}

#[derive(Clone, Default)]
struct TermFrequencies(Vec<u8>);

impl Postings {
    pub fn from_occurrence(doc: Doc) -> Self {
        Self { list: SmallVec::from_iter([Posting { doc, count: 1.0 }]), frequencies: None }
    }

    pub fn count_in(&self, doc: Doc) -> f32 {
        match self.frequencies.as_ref().map(|frequencies| frequencies.get(doc)) {
            Some(count) if count < SATURATED_COUNT => count.into(),
            _ => self.find_index(doc).map_or(0.0, |index| self.list[index].count),
        }
    }

    /// Counts one more occurrence.
    pub fn add(&mut self, doc: Doc) {
        let index = self.find_index_from_end(doc).unwrap_or_else(|index| {
            self.list.insert(index, Posting { doc, count: 0.0 });
            index
        });
        self.list[index].count += 1.0;
        let unrecorded = if self.frequencies.is_none() { &self.list[..] } else { &self.list[index..=index] };
        if self.frequencies.is_some() || self.list.len() >= COMMON {
            let frequencies = self.frequencies.get_or_insert_default();
            unrecorded.iter().for_each(|posting| frequencies.set(posting.doc, posting.count as u8));
        }
    }

    pub fn remove(&mut self, doc: Doc) {
        if let Ok(index) = self.find_index_from_end(doc) {
            self.list.remove(index);
            self.frequencies.iter_mut().for_each(|frequencies| frequencies.set(doc, 0));
        }
    }

    /// Most changes are to the latest documents, and a binary search would miss the cache at each step.
    fn find_index_from_end(&self, doc: Doc) -> Result<usize, usize> {
        match self.list.iter().enumerate().rev().take(LINEAR_SEARCH_LENGTH).find(|(_, posting)| posting.doc <= doc) {
            Some((index, posting)) if posting.doc == doc => Ok(index),
            Some((index, _)) => Err(index + 1),
            None => self.find_index(doc),
        }
    }

    fn find_index(&self, doc: Doc) -> Result<usize, usize> {
        self.list.binary_search_by_key(&doc, |posting| posting.doc)
    }
}

impl TermFrequencies {
    fn get(&self, doc: Doc) -> u8 {
        self.0.get(doc as usize / 4).map_or(0, |byte| byte >> (doc % 4 * 2) & SATURATED_COUNT)
    }

    fn set(&mut self, doc: Doc, count: u8) {
        let (index, shift) = (doc as usize / 4, doc % 4 * 2);
        self.0.resize(self.0.len().max(index + 1), 0);
        self.0[index] = self.0[index] & !(SATURATED_COUNT << shift) | count.min(SATURATED_COUNT) << shift;
    }
}
