//! Each term's postings. Most terms occur once, so such a term takes 12 bytes and has no list.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use jiyi_text::terms::Term;

use super::postings::Postings;
use crate::doc::Doc;

/// Set in a value that is an index of `lists`. Any other value is the document of a term's only occurrence.
const LIST_FLAG: u32 = 1 << 31;

#[derive(Default)]
pub struct TermTable {
    values: HashMap<PackedTerm, u32>,
    lists: Vec<Postings>,
    free_lists: Vec<u32>,
}

/// Aligned to 4 bytes, so that an entry has no padding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
struct PackedTerm(Term);

impl TermTable {
    pub fn get(&self, term: Term) -> Option<Cow<'_, Postings>> {
        let value = *self.values.get(&PackedTerm(term))?;
        Some(match get_list_index(value) {
            Some(index) => Cow::Borrowed(&self.lists[index]),
            None => Cow::Owned(Postings::from_occurrence(value)),
        })
    }

    /// Counts one more occurrence.
    pub fn add(&mut self, term: Term, doc: Doc) {
        let value = match self.values.entry(PackedTerm(term)) {
            Entry::Vacant(entry) => {
                entry.insert(doc);
                return;
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        let index = get_list_index(*value).unwrap_or_else(|| {
            let index = self.free_lists.pop().map_or(self.lists.len(), |index| index as usize);
            self.lists.resize_with(self.lists.len().max(index + 1), Postings::default);
            self.lists[index] = Postings::from_occurrence(std::mem::replace(value, index as u32 | LIST_FLAG));
            index
        });
        self.lists[index].add(doc);
    }

    /// Removes every occurrence in `doc`.
    pub fn remove(&mut self, term: Term, doc: Doc) {
        let Entry::Occupied(entry) = self.values.entry(PackedTerm(term)) else { return };
        let Some(index) = get_list_index(*entry.get()) else {
            if *entry.get() == doc {
                entry.remove();
            }
            return;
        };
        self.lists[index].remove(doc);
        if self.lists[index].list.is_empty() {
            self.lists[index] = Postings::default();
            self.free_lists.push(index as u32);
            entry.remove();
        }
    }
}

fn get_list_index(value: u32) -> Option<usize> {
    (value & LIST_FLAG != 0).then_some((value & !LIST_FLAG) as usize)
}
