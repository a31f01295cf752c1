//! Promotes sentences of a turn to memories, each linked to its source records.

use itertools::Itertools;
use jiyi_text::fold::fold;
use jiyi_text::sentences::locate_clauses;
use strum::VariantArray;

use crate::error::Result;
use crate::operations::capture::echo::find_echoing_clauses;
use crate::record::inference::{Inferred, Topic};
use crate::record::labels::{Kind, Zone};
use crate::record::lifecycle::{Derivation, Excerpt, Origin, SaidIn, Seq};
use crate::record::stored::{ExplicitAttributes, Record, StoredRecord};
use crate::runtime::classifier::GradedStatement;
use crate::write::draft::Draft;
use crate::write::edit::Edit;
use crate::write::excerpts::{find_excerpts, link_turn};

/// A sentence to keep.
pub struct Promotion {
    /// The sentence, verbatim from the turn.
    pub quote: String,
    pub topic: Topic,
    pub is_judged: bool,
    /// This field and the following ones are set only by a judge.
    pub text: Option<String>,
    pub key: Option<String>,
    pub kind: Option<Kind>,
    pub importance: Option<f64>,
}

impl From<GradedStatement> for Promotion {
    fn from(GradedStatement { text, topic, .. }: GradedStatement) -> Self {
        Self { quote: text, topic, is_judged: false, text: None, key: None, kind: None, importance: None }
    }
}

/// Stores `promotions`, and marks the turn as graded.
pub fn finish_grading(edit: &mut Edit, turn: StoredRecord, promotions: Vec<Promotion>) -> Result<()> {
    for promotion in promotions.into_iter().unique_by(|promotion| (promotion.quote.clone(), promotion.text.clone())) {
        // Read again, because each promotion adds a link to it.
        edit.find_by_seq(turn.seq)?.map_or(Ok(()), |turn| promote_sentence(edit, &turn, promotion))?;
    }
    edit.update(turn, |turn| turn.usage.ungraded = false).map(drop)
}

/// Whether a turn's sentences may be promoted or shown to a judge.
pub fn is_gradable(turn: &Record) -> bool {
    !(turn.is_in_vault() || turn.is_asleep() || turn.tainted)
}

/// Does nothing if the sentence has been removed from the turn meanwhile.
fn promote_sentence(
    edit: &mut Edit,
    StoredRecord { seq: turn_seq, record: turn }: &StoredRecord,
    Promotion { quote, topic, is_judged, text, key, kind, importance }: Promotion,
) -> Result<()> {
    if locate_clauses(&turn.text, &quote).is_empty() || !is_gradable(turn) || turn.is_superseded() {
        return Ok(());
    }
    let (folded, (default_kind, zone, default_importance)) = (fold(&quote), topic.get_defaults());
    let draft = Draft {
        text: text.unwrap_or(quote.clone()),
        kind: kind.or(Some(default_kind)),
        zone: Some(zone),
        importance: importance.or(Some(Inferred::adjust_for_emphasis(default_importance, &folded))),
        // What a named speaker says stays where it was said.
        scope: turn.scope.clone().filter(|_| turn.named_speaker().is_some() || topic.is_project_specific(&folded)),
        at: Some(turn.at),
        session: turn.session.clone(),
        speaker: turn.speaker.clone(),
        key,
        ..Draft::default()
    };
    let base_record = Record {
        derivation: Derivation::Excerpt(Excerpt::default()),
        said_in: Some(SaidIn { scope: turn.scope.clone() }),
        masked: turn.masked,
        ..Record::new(None, edit.now)
    };
    let mut record = draft.into_checked()?.patch.apply_to(&base_record, edit.settings);
    if record.tainted {
        return Ok(());
    }
    record.adopt_private_zone(turn.get_private_zone());
    let is_same_quote = |excerpt: &StoredRecord| turn.list_quoted_texts(&excerpt.record.id).contains(&&*quote);
    let stored = match find_excerpts(edit, turn)?.into_iter().find(is_same_quote) {
        Some(existing) if !is_judged || !existing.record.follows_sources() => existing,
        // A judge's result replaces the local one.
        Some(existing) => edit.update(existing, |existing| {
            let ExplicitAttributes { kind, zone, importance, .. } = record.explicit;
            existing.explicit = ExplicitAttributes { kind, zone, importance, ..existing.explicit };
            (existing.revision, existing.text, existing.key) = (existing.revision + 1, record.text, record.key);
        })?,
        None => {
            match_existing_memory(edit, &mut record)?;
            edit.create_or_restate(record)?.0
        }
    };
    link_to_turn(edit, stored, *turn_seq, &turn.id, &quote)
}

/// Links the turn to the excerpt, and also the reply if that echoes `quote`.
fn link_to_turn(edit: &mut Edit, stored: StoredRecord, turn_seq: Seq, turn_id: &str, quote: &str) -> Result<()> {
    let mut source_ids = vec![turn_id.to_owned()];
    link_turn(edit, turn_seq, &stored.record.id, &[quote])?;
    let reply_id = Origin::Assistant.get_other_side_id(turn_id);
    if let Some(reply) = reply_id.map_or(Ok(None), |id| edit.find_by_id(&id))? {
        let echoes = find_echoing_clauses(&reply.record.text, quote).collect_vec();
        if !echoes.is_empty() {
            link_turn(edit, reply.seq, &stored.record.id, &echoes)?;
            source_ids.push(reply.record.id.clone());
        }
    }
    let add_sources = |record: &mut Record| {
        if record.is_original() {
            record.derivation = Derivation::Excerpt(Excerpt { is_standalone: true, ..Excerpt::default() });
        }
        record.name_sources(source_ids);
    };
    edit.update(stored, add_sources).map(drop)
}

/// If the same text is stored already, in any zone or with no speaker, changes `record` to be a repeat of it.
fn match_existing_memory(edit: &Edit, record: &mut Record) -> Result<()> {
    let speakers = [record.speaker.clone(), record.named_speaker().map(String::from)];
    for (&zone, speaker) in Zone::VARIANTS.iter().filter(|zone| **zone != Zone::Vault).cartesian_product(speakers) {
        let mut candidate = Record { speaker, ..record.clone() };
        candidate.explicit.zone = Some(zone);
        if edit.find_repeated(&candidate)?.is_some() {
            candidate.explicit.importance = None;
            *record = candidate;
            break;
        }
    }
    Ok(())
}
