//! BM25 over one space's documents. A change is searchable at once and leaves no trace in the statistics.

mod bm25;
pub mod matches;
mod postings;
mod term_table;

use jiyi_text::terms::{Analysis, Term};

use self::bm25::{DocumentLengths, saturate};
use self::matches::{Matches, QueryTerm, TermSet};
use self::term_table::TermTable;
use crate::doc::Doc;

/// Each rank of term has statistics of its own.
#[derive(Default)]
pub struct KeywordIndex {
    pub major: Field,
    pub minor: Field,
}

#[derive(Default)]
pub struct Field {
    postings: TermTable,
    lengths: DocumentLengths,
}

impl KeywordIndex {
    pub fn insert(&mut self, doc: Doc, text: &Analysis) {
        self.major.insert(doc, &text.major);
        self.minor.insert(doc, &text.minor);
    }

    /// `text` must be what `doc` was inserted with.
    pub fn remove(&mut self, doc: Doc, text: &Analysis) {
        self.major.remove(doc, &text.major);
        self.minor.remove(doc, &text.minor);
    }
}

impl Field {
    /// BM25, with each term's weight in place of its IDF. Weights must be above 0.
    pub fn search(&self, terms: impl IntoIterator<Item = (Term, f32)>) -> Matches<'_> {
        let to_query_term = |(index, (term, weight))| {
            Some(QueryTerm {
                postings: self.postings.get(term)?,
                weight,
                bit: TermSet::checked_shl(1, index).unwrap_or(0),
            })
        };
        Matches::new(&self.lengths, (0..).zip(terms).filter_map(to_query_term).collect())
    }

    /// The visible documents that share the most with a text, each with that share (Dice's coefficient), best first.
    /// Candidates are found through the rarest terms, in at most `max_postings` postings.
    pub fn find_similar(
        &self,
        terms: &[Term],
        limit: usize,
        max_postings: usize,
        visible: impl Fn(Doc) -> bool,
    ) -> Vec<(Doc, f32)> {
        let mut lists: Vec<(usize, Term)> = terms.iter().map(|&term| (self.documents_with(term), term)).collect();
        lists.sort_unstable();
        lists.dedup();
        let mut posting_count = 0;
        let rarest =
            lists.iter().take_while(|(documents, _)| (posting_count += documents, posting_count <= max_postings).1);
        let found = self.search(rarest.map(|&(_, term)| (term, 1.0 + self.rarity(term)))).best(limit, visible);
        self.rank_by_overlap(terms, found)
    }

    /// Like [`Self::find_similar`], for the terms of the indexed document `doc`. If they are too common to give
    /// `limit` candidates, its neighbours in the rarest posting list are compared too.
    pub fn find_similar_to(
        &self,
        doc: Doc,
        terms: &[Term],
        limit: usize,
        max_postings: usize,
        visible: impl Fn(Doc) -> bool,
    ) -> Vec<(Doc, f32)> {
        let similar = self.find_similar(terms, limit, max_postings, &visible);
        let shared =
            terms.iter().filter_map(|term| self.postings.get(*term)).filter(|postings| postings.list.len() > 1);
        let Some(rarest) = shared.min_by_key(|postings| postings.list.len()).filter(|_| similar.len() < limit) else {
            return similar;
        };
        let list = &rarest.list;
        // Documents are not always numbered in order of writing, so both sides are searched.
        let (before, after) = list.split_at(list.partition_point(|posting| posting.doc < doc));
        let nearest = before.iter().rev().take(max_postings / 2).chain(after.iter().take(max_postings / 2));
        let is_new = |other: &Doc| similar.iter().all(|(found, _)| found != other) && visible(*other);
        let others = nearest.map(|posting| posting.doc).filter(is_new).take(limit - similar.len());
        self.rank_by_overlap(terms, similar.iter().map(|(found, _)| *found).chain(others).collect())
    }

    fn rank_by_overlap(&self, terms: &[Term], docs: Vec<Doc>) -> Vec<(Doc, f32)> {
        let mut distinct = terms.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        // The other is taken to repeat its terms as much as this text does.
        let compute_overlap = |doc: Doc| {
            let (shared, distinct_count) =
                (distinct.iter().filter(|term| self.has(doc, **term)).count() as f32, distinct.len() as f32);
            2.0 * shared / (distinct_count + self.length(doc) * distinct_count / terms.len() as f32)
        };
        let mut similar: Vec<_> = docs.into_iter().map(|doc| (doc, compute_overlap(doc))).collect();
        similar.sort_by(|a, b| b.1.total_cmp(&a.1));
        similar
    }

    /// What one occurrence of a term of weight 1 scores in this document.
    pub fn single_score(&self, doc: Doc) -> f32 {
        saturate(1.0, self.lengths.damping_per_length() * self.length(doc))
    }

    pub fn documents_with(&self, term: Term) -> usize {
        self.postings.get(term).map_or(0, |postings| postings.list.len())
    }

    pub fn rarity(&self, term: Term) -> f32 {
        self.greatest_rarity() - ((self.documents_with(term).max(1) as f32 + 0.5) / 1.5).ln()
    }

    pub fn greatest_rarity(&self) -> f32 {
        ((self.lengths.document_count as f32 + 1.0) / 1.5).ln()
    }

    pub fn has(&self, doc: Doc, term: Term) -> bool {
        self.postings.get(term).is_some_and(|postings| postings.count_in(doc) > 0.0)
    }

    /// In terms.
    pub fn length(&self, doc: Doc) -> f32 {
        self.lengths.get(doc)
    }

    fn insert(&mut self, doc: Doc, terms: &[Term]) {
        self.lengths.insert(doc, terms.len());
        terms.iter().for_each(|term| self.postings.add(*term, doc));
    }

    fn remove(&mut self, doc: Doc, terms: &[Term]) {
        self.lengths.remove(terms.len());
        terms.iter().for_each(|term| self.postings.remove(*term, doc));
    }
}

#[cfg(test)]
mod tests {
    use super::matches::Match;
    use super::*;

    fn analyse(text: &str) -> Analysis {
        jiyi_text::terms::analyse(&jiyi_text::fold::fold(text))
    }

    #[test]
    fn common_terms_that_are_looked_up_score_as_if_they_were_read_and_no_filter_hides_them() {
        let texts: Vec<String> = (0..9000)
            .map(|n| format!("backup {} disk {}", "night ".repeat(n % 5), if n == 7 { "tape" } else { "box" }))
            .collect();
        let (mut index, terms) =
            (index(&texts.iter().map(String::as_str).collect::<Vec<_>>()), analyse("tape night backup disk").major);
        index.remove(4, &analyse(&texts[4]));
        let all = index.major.search(terms.iter().map(|term| (*term, 1.0)));
        for doc in 0..20 {
            let apart: f32 = terms.iter().map(|term| index.major.search([(*term, 1.0)]).get(doc).score).sum();
            assert!((all.get(doc).score - apart).abs() < 1e-5, "{doc}");
        }
        assert!(all.best(1, |_| true) == [7] && all.best(3, |doc| doc == 10) == [10]);
    }

    fn index(texts: &[&str]) -> KeywordIndex {
        let mut index = KeywordIndex::default();
        (0..).zip(texts).for_each(|(doc, text)| index.insert(doc, &analyse(text)));
        index
    }

    fn search<'a>(index: &'a KeywordIndex, query: &str) -> Matches<'a> {
        index.major.search(analyse(query).major.into_iter().map(|term| (term, index.major.rarity(term))))
    }

    #[test]
    fn a_name_ranks_above_those_that_differ_in_symbols() {
        let names = ["C", "C++", "C#", ".NET", "net", "user_id", "user-id", "1.2.10", "1.10.2", "--force", "force"];
        let texts = names.map(|name| format!("项目里用的是 {name} 这个"));
        let index = index(&texts.each_ref().map(String::as_str));
        for (doc, name) in (0..).zip(names) {
            assert_eq!(search(&index, name).best(1, |_| true), [doc], "{name}");
        }
    }

    #[test]
    fn scores_are_bm25() {
        let index = index(&["cat cat dog", "dog"]);
        let scores = search(&index, "bird cat");
        let expected = (1.0f32 + 1.5 / 1.5).ln() * 2.0 * 2.2 / (2.0 + 1.2 * (0.25 + 0.75 * 3.0 / 2.0));
        assert!((scores.get(0).score - expected).abs() < 1e-6 && scores.get(0).terms == 0b10);
        assert_eq!(scores.get(1), Match::default());
    }

    proptest::proptest! {
        #[test]
        fn edits_leave_what_a_fresh_build_gives(edits in proptest::collection::vec((0..5usize, "[猫狗粮ab ]{0,6}"), 0..30)) {
            let mut texts = vec![String::new(); 5];
            let mut edited = index(&[""; 5]);
            for (doc, text) in edits {
                edited.remove(doc as Doc, &analyse(&texts[doc]));
                edited.insert(doc as Doc, &analyse(&text));
                texts[doc] = text;
            }
            let fresh = index(&texts.iter().map(String::as_str).collect::<Vec<_>>());
            let [edited, fresh] = [&edited, &fresh].map(|index| search(index, "猫粮狗 b ab"));
            proptest::prop_assert!((0..5).all(|doc| edited.get(doc) == fresh.get(doc)));
        }
    }
}
