//! Stores a finished turn.

use itertools::{Itertools, izip};
use jiyi_text::markup::strip_host_markup;
use jiyi_text::secrets::mask_secrets_except;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::error::Result;
use crate::limits::{MAX_TEXT_CHARS, check_length, check_name, reject_field};
use crate::operations::capture::echo::remove_echoes;
use crate::operations::capture::resend::{Side, store_side};
use crate::record::labels::{Kind, Tier, Zone};
use crate::record::lifecycle::Origin;
use crate::record::stored::{Record, StoredRecord};
use crate::record::time::Time;
use crate::runtime::Runtime;
use crate::runtime::vault_accesses::VaultUse;
use crate::runtime::working_memory::{MessageContent, SessionMessage};
use crate::store::audit::event::compute_digest;
use crate::write::draft::Draft;
use crate::write::edit::Edit;
use crate::write::excerpts::has_closed_vault_text;
use crate::write::remember::Outcome;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    pub session: String,
    /// Its number or name in the session. The same session and turn twice is one turn, with the later text.
    pub turn: TurnName,
    pub user: Option<String>,
    pub assistant: Option<String>,
    /// The user's name, where several people talk. Default `user`.
    pub speaker: Option<String>,
    /// The project that the conversation is in.
    pub scope: Option<String>,
    /// Default: now.
    pub at: Option<Time>,
    /// The turn wrote or read the vault, and so is kept there.
    #[serde(default)]
    pub vault: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "must be a whole number or a string")]
pub enum TurnName {
    Number(u64),
    Text(String),
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Captured {
    /// The ids of the stored sides, the user's first. Empty for a heartbeat or an excluded turn.
    pub ids: Vec<String>,
    pub masked: bool,
    pub tainted: bool,
    pub outcome: TurnOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TurnOutcome {
    Created,
    /// The turn was stored with other text, which is now an earlier wording.
    Updated,
    Repeated,
    /// It is a heartbeat, holds only markup or echoes, or is excluded by the settings.
    Excluded,
    /// The turn was deleted, and stays so.
    Deleted,
    /// The stored turn has text of the vault, which the token may not open, so it was neither compared nor changed.
    Protected,
}

/// Returns once the turn is durable.
pub fn capture_turn(runtime: &Runtime, caller: &Authorized<WriteRight>, turn: Turn) -> Result<Captured> {
    let (id_prefix, session) = (turn.check_and_get_id_prefix()?, turn.session.clone());
    let sides = prepare_sides(runtime, caller, turn, &id_prefix)?;
    if sides.is_empty() {
        return Ok(Captured { ids: Vec::new(), masked: false, tainted: false, outcome: TurnOutcome::Excluded });
    }
    let ids = [Origin::User, Origin::Assistant].map(|origin| origin.get_side_id(&id_prefix));
    let read_sides =
        move |edit: &Edit| ids.iter().filter_map(|id| edit.find_by_id(id).transpose()).collect::<Result<Vec<_>>>();
    let side_count = sides.len();
    let (stored, outcomes) = runtime.edit(caller, move |edit| {
        let existing = read_sides(edit)?;
        for side in &existing {
            if has_closed_vault_text(edit, &side.record)? {
                return Ok((existing, None));
            }
        }
        let outcomes: Vec<_> = sides.into_iter().filter_map(|side| store_side(edit, side).transpose()).try_collect()?;
        Ok((read_sides(edit)?, Some(outcomes)))
    })?;
    let ids = stored.iter().map(|side| side.record.id.clone()).collect();
    let Some(outcomes) = outcomes else {
        return Ok(Captured { ids, masked: false, tainted: false, outcome: TurnOutcome::Protected });
    };
    let created = outcomes.iter().filter(|(_, outcome)| *outcome == Outcome::Created);
    let messages = created.map(|(StoredRecord { seq, record }, _)| SessionMessage {
        at: record.at,
        role: record.speaker.clone().unwrap_or_default(),
        content: MessageContent::Captured(*seq),
    });
    runtime.working_memory.add_messages(&runtime.settings(), runtime.now(), caller.space(), &session, messages);
    let count_outcomes = |expected| outcomes.iter().filter(|(_, outcome)| *outcome == expected).count();
    Ok(Captured {
        outcome: match () {
            _ if count_outcomes(Outcome::Repeated) == side_count => TurnOutcome::Repeated,
            _ if count_outcomes(Outcome::Repeated) == outcomes.len() => TurnOutcome::Deleted,
            _ if count_outcomes(Outcome::Created) == stored.len() => TurnOutcome::Created,
            _ => TurnOutcome::Updated,
        },
        masked: stored.iter().any(|side| side.record.masked),
        tainted: stored.iter().any(|side| side.record.tainted),
        ids,
    })
}

/// Returns each side that has text after cleaning, which is none for a turn that must not be captured.
fn prepare_sides(runtime: &Runtime, caller: &Caller, turn: Turn, id_prefix: &str) -> Result<Vec<Side>> {
    let Turn { session, user, assistant, speaker, scope, at, vault, .. } = turn;
    let (user, assistant, settings) = (user.unwrap_or_default(), assistant.unwrap_or_default(), runtime.settings());
    let is_excluded = scope.as_ref().is_some_and(|scope| settings.exclusions.has_scope(scope))
        || [&user, &assistant].iter().any(|text| settings.exclusions.patterns.is_match(text));
    let (mut message, mut reply) = (strip_host_markup(&user), strip_host_markup(&assistant));
    // If the message holds only markup, the reply is to a machine.
    if is_excluded || (message.is_empty() && !user.trim().is_empty()) {
        return Ok(Vec::new());
    }
    let vault_use = runtime.vault_accesses.find_use_by_turn(caller, &session, [&message, &reply]);
    let vault_use = if vault { Some(VaultUse::Written) } else { vault_use };
    let (is_in_vault, given_texts) = (vault_use.is_some(), [message.clone(), reply.clone()]);
    let is_kept = |secret: &str| vault_use.as_ref().is_some_and(|vault_use| vault_use.covers_secret(secret));
    let masked = mask_secrets_except([&mut message, &mut reply], is_kept);
    let sent_texts = given_texts.into_iter().zip([message.clone(), reply.clone()]).map(<[String; 2]>::from);
    if runtime.find_space(caller.space())?.is_some() {
        reply = runtime
            .read(&caller.with_scope(scope.as_deref())?, Selection::default(), |view| remove_echoes(&reply, view))?;
    }

    let (now, mut records) = (runtime.local_now(), Vec::new());
    let sides = [(Origin::User, message, speaker), (Origin::Assistant, reply, None)];
    for ((origin, text, speaker), masked, sent_texts) in
        izip!(sides, masked, sent_texts).filter(|((_, text, _), ..)| !text.is_empty())
    {
        let draft = Draft {
            text,
            at,
            kind: Some(Kind::Episodic),
            tier: Some(Tier::Trivial),
            zone: is_in_vault.then_some(Zone::Vault),
            scope: scope.clone(),
            session: Some(session.clone()),
            speaker: speaker.or_else(|| Some(origin.to_string())),
            ..Draft::default()
        };
        let base_record =
            Record { origin: Some(origin), masked, ..Record::new(Some(origin.get_side_id(id_prefix)), now) };
        let mut record = draft.into_checked()?.patch.apply_to(&base_record, &settings);
        record.usage.ungraded = record.needs_grading();
        records.push(Side { record, sent_texts });
    }
    Ok(records)
}

impl Turn {
    /// Validates the fields, and returns the prefix of the ids of both sides.
    fn check_and_get_id_prefix(&self) -> Result<String> {
        let turn = match &self.turn {
            TurnName::Number(number) => number.to_string(),
            TurnName::Text(text) => text.clone(),
        };
        let names = [
            ("session", Some(&self.session)),
            ("turn", Some(&turn)),
            ("speaker", self.speaker.as_ref()),
            ("scope", self.scope.as_ref()),
        ];
        names.into_iter().try_for_each(|(field, name)| name.map_or(Ok(()), |name| check_name(field, name)))?;
        let sides = [("user", &self.user), ("assistant", &self.assistant)]
            .map(|(field, text)| (field, text.as_deref().unwrap_or_default()));
        sides.iter().try_for_each(|(field, text)| check_length(field, text, MAX_TEXT_CHARS))?;
        if sides.iter().all(|(_, text)| text.trim().is_empty()) {
            return reject_field("user", "a turn needs it or assistant");
        }
        Ok(format!("turn-{}", hex::encode(&compute_digest(&serde_json::to_vec(&[&self.session, &turn])?)[..12])))
    }
}
