//! Format 2 linked a promoted sentence to its turns by copies of their text, and did not record where it was said.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::error::Result;
use crate::record::lifecycle::{SaidIn, Seq};
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::store::audit::event::Action;
use crate::store::change::RowChange;
use crate::store::migrate::rows::{update_record, visit_records};
use crate::store::tables::{read_record, read_revisions};
use crate::store::write_transaction::StoreWriteTransaction;

struct UnlinkedExcerpt {
    seq: Seq,
    id: String,
    quotes: Vec<String>,
    /// The turn from which it was first promoted.
    first_source: Option<Seq>,
}

pub fn link_excerpts(store: &mut StoreWriteTransaction, space: &SpaceName) -> Result<()> {
    let (mut excerpts, mut indexes_by_source) = (Vec::new(), HashMap::<String, Vec<usize>>::default());
    let mut speakers = HashSet::default();
    visit_records(store, space, |seq, record| {
        speakers.extend(record.named_speaker().filter(|_| record.origin.is_some()).map(String::from));
        let Some(excerpt) = record.excerpt() else { return };
        excerpt.sources.iter().for_each(|id| indexes_by_source.entry(id.clone()).or_default().push(excerpts.len()));
        let (id, quotes) = (record.id.clone(), excerpt.unlinked_quotes.clone());
        excerpts.push(UnlinkedExcerpt { seq, id, quotes, first_source: None });
    })?;
    if excerpts.is_empty() {
        return Ok(());
    }
    let mut turns = Vec::new();
    visit_records(store, space, |seq, record| {
        turns.extend(indexes_by_source.remove(&record.id).map(|indexes| (seq, indexes)))
    })?;
    for (seq, indexes) in turns {
        update_record(store, space, seq, |turn| {
            for index in indexes {
                let excerpt = &mut excerpts[index];
                turn.add_quote(&excerpt.id, excerpt.quotes.iter().map(String::as_str));
                excerpt.first_source.get_or_insert(seq);
            }
        })?;
    }
    // With one named speaker, a global sentence reaches nobody else, and confining it would only take it from them.
    excerpts.iter().try_for_each(|excerpt| rewrite_excerpt(store, space, excerpt, speakers.len() > 1))
}

fn rewrite_excerpt(
    store: &mut StoreWriteTransaction,
    space: &SpaceName,
    &UnlinkedExcerpt { seq, first_source, .. }: &UnlinkedExcerpt,
    should_confine_speakers: bool,
) -> Result<()> {
    let read = |seq| read_record(&store.records, &store.chunks, space.as_str(), seq);
    let (Some(mut record), source) = (read(seq)?, first_source.map_or(Ok(None), read)?) else { return Ok(()) };
    record.upgrade_excerpt(source.as_ref());
    record.drop_unlinked_quotes();
    if should_confine_speakers && record.named_speaker().is_some() && record.follows_sources() {
        record.scope = record.scope.take().or(source.and_then(|source| source.scope));
    }
    // Its revisions hold the same copies, among them echoes of replies that are deleted.
    let mut wordings: Vec<Record> =
        read_revisions(&store.revisions, &store.chunks, space.as_str(), seq, 0..u64::MAX)?.try_collect()?;
    let action = if wordings.is_empty() { Action::Edited } else { Action::Redacted };
    wordings.iter_mut().for_each(Record::drop_unlinked_quotes);
    wordings.push(record);
    store.erased_count += u64::from(action == Action::Edited);
    RowChange::from_wordings(seq, &wordings, action).try_for_each(|change| store.apply_row(space, &change?))
}

/// A correction is shared no further than the turn or the sentence that it corrects.
pub fn mark_corrections(store: &mut StoreWriteTransaction, space: &SpaceName) -> Result<()> {
    let (mut by_successor, mut corrections) = (HashMap::<String, SaidIn>::default(), Vec::new());
    visit_records(store, space, |seq, record| {
        let inherited = by_successor.remove(&record.id).filter(|_| record.is_original() && record.origin.is_none());
        corrections.extend(inherited.clone().map(|said_in| (seq, said_in)));
        by_successor.extend(record.successor_id().map(String::from).zip(inherited.or(record.get_said_in())));
    })?;
    corrections
        .into_iter()
        .try_for_each(|(seq, said_in)| update_record(store, space, seq, |record| record.said_in = Some(said_in)))
}
