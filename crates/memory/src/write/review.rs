//! Reviews, which strengthen a memory when it is delivered or restated.

use jiff::Timestamp;

use crate::error::Result;
use crate::limits::{MAX_TAGS, check_meta};
use crate::record::curve::Grade;
use crate::record::forgetting::Forgetting;
use crate::record::lifecycle::{Derivation, Seq};
use crate::record::meta::Meta;
use crate::record::stored::Record;
use crate::write::edit::Edit;

/// Reviews `existing` and adds the data of `repeat` to it, removing nothing. Returns `None` if the merged tags or
/// `meta` exceed their limits.
pub(super) fn merge_repeat(
    mut existing: Record,
    repeat: Record,
    now: Timestamp,
    forgetting: &Forgetting,
    review_gain: f32,
) -> Option<Record> {
    let keep_if_higher = |existing: f64, repeated: Option<f64>| repeated.filter(|repeated| *repeated > existing);
    let stated_at = repeat.last_stated_at().min(now);
    // A repeat within 24 hours may be a retry of the same write, so it is not a review.
    if stated_at.duration_since(existing.at.instant).as_hours() >= 24 {
        existing.usage.record_use(existing.get_curve(forgetting).compute_review(stated_at, Grade::Good, review_gain));
    }
    if stated_at > existing.last_stated_at() {
        existing.restated_at = Some(stated_at);
    }
    existing.pinned |= repeat.pinned;
    existing.explicit.importance =
        keep_if_higher(existing.importance(), repeat.explicit.importance).or(existing.explicit.importance);
    existing.explicit.emotion =
        keep_if_higher(existing.emotion(), repeat.explicit.emotion).or(existing.explicit.emotion);
    existing.explicit.personality =
        keep_if_higher(existing.personality(), repeat.explicit.personality).or(existing.explicit.personality);
    if let Some((existing, repeat)) = existing
        .entry
        .as_mut()
        .zip(repeat.entry)
        .filter(|(existing, repeat)| repeat.due.is_some() && existing.due != repeat.due)
    {
        (existing.due, existing.reminded_at) = (repeat.due, None);
    }
    if let Derivation::Excerpt(excerpt) = &mut existing.derivation {
        excerpt.is_standalone |= repeat.derivation == Derivation::Original;
    }
    existing.why = existing.why.or(repeat.why);
    existing.lesson = match (existing.lesson, repeat.lesson) {
        (Some(existing), Some(repeat)) => Some(existing.merge_repeat(repeat)),
        (existing, _) => existing,
    };
    let new_tags: Vec<String> = repeat.tags.into_iter().filter(|tag| !existing.tags.contains(tag)).collect();
    existing.tags.extend(new_tags);
    if repeat.meta != Meta::default() && repeat.meta != existing.meta {
        let mut fields = existing.meta.parse().ok()?;
        for (name, value) in repeat.meta.parse().ok()? {
            fields.entry(name).or_insert(value);
        }
        existing.meta = check_meta(&fields).ok().map(|()| Meta::from(&fields))?;
    }
    (existing.tags.len() <= MAX_TAGS).then_some(existing)
}

/// Reviews the records `seqs`, which a search delivered at `now`.
pub fn apply_reviews(edit: &mut Edit, seqs: &[Seq], now: Timestamp, grade: Grade) -> Result<()> {
    // A query may pretend to be in the future, but a review there would block all others until then.
    let (now, review_gain) = (now.min(edit.now.instant), edit.get_mood()?.review_gain());
    for &seq in seqs {
        let Some(stored) = edit.find_by_seq(seq)? else { continue };
        let Some(review) = stored.record.get_curve(&edit.settings.forgetting).compute_review(now, grade, review_gain)
        else {
            continue;
        };
        edit.update(stored, |record| {
            record.usage.record_use(Some(review));
            record.usage.recalls += 1;
        })?;
    }
    Ok(())
}
