//! Decides which statements of a message are worth keeping.

use itertools::Itertools;
use jiyi_text::fold::fold;
use jiyi_text::injection::detect_prompt_injection;
use jiyi_text::secrets::mask_secrets;
use serde::Serialize;

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::error::{Error, Result, catch_panic};
use crate::operations::capture::judge::ask_judge;
use crate::operations::capture::promotion::{Promotion, finish_grading, is_gradable};
use crate::record::lookup::Lookup;
use crate::record::stored::StoredRecord;
use crate::runtime::Runtime;
use crate::runtime::classifier::GradedStatement;
use crate::runtime::model::grade_messages;

const TURNS_PER_COMMIT: usize = 32;

/// The result that capture would give for a user's message.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    pub masked: bool,
    pub tainted: bool,
    pub promoted: Vec<GradedStatement>,
}

/// Stores nothing, and asks no judge.
pub fn assess_messages(runtime: &Runtime, _caller: &Caller, mut messages: Vec<String>) -> Result<Vec<Assessment>> {
    let masked: Vec<bool> = messages.iter_mut().map(mask_secrets).collect();
    let graded =
        grade_messages(runtime.model.current().as_deref(), &messages.iter().map(String::as_str).collect_vec())?;
    let assess_message = |((message, masked), graded): ((&String, bool), Vec<GradedStatement>)| {
        let tainted = detect_prompt_injection(message);
        Assessment {
            masked,
            tainted,
            promoted: graded.into_iter().filter(|graded| !tainted && graded.should_promote(0.0)).collect(),
        }
    };
    Ok(messages.iter().zip(masked).zip(graded).map(assess_message).collect())
}

/// Grades one batch of the space's ungraded turns, and promotes what is worth keeping.
pub(crate) fn grade_pending_turns(runtime: &Runtime, caller: &Authorized<WriteRight>) -> Result<()> {
    let has_judge = runtime.judge_client().is_some() && runtime.settings().judge.is_some();
    let turns: Vec<StoredRecord> = runtime.read(caller, Selection::default(), |view| {
        let seqs = view.lookups().find_all(&Lookup::Ungraded).take(if has_judge { 1 } else { TURNS_PER_COMMIT });
        seqs.filter_map(|seq| view.read_by_seq(seq).transpose()).collect()
    })?;
    match catch_panic(|| grade_turns(runtime, caller, turns.clone())) {
        Err(Error::Panicked) => {}
        outcome => return outcome,
    }
    runtime.monitor.report_failure(|failures| &mut failures.grading, "grading", &Error::Panicked);
    // A turn that panics a second time is kept as it is, so that it does not hold up the later ones.
    turns.into_iter().try_for_each(|turn| {
        match runtime.monitor.skip_on_panic("grading", || grade_turns(runtime, caller, vec![turn.clone()]))? {
            Some(()) => Ok(()),
            None => runtime.edit(caller, |edit| finish_grading(edit, turn, Vec::new())),
        }
    })
}

fn grade_turns(runtime: &Runtime, caller: &Authorized<WriteRight>, turns: Vec<StoredRecord>) -> Result<()> {
    let settings = runtime.settings();
    let judge = runtime.judge_client().zip(settings.judge.as_ref());
    let texts = turns.iter().map(|turn| if is_gradable(&turn.record) { &turn.record.text } else { "" }).collect_vec();
    let graded = grade_messages(runtime.model.current().as_deref(), &texts)?;
    let get_verdict = |graded: &Vec<GradedStatement>| {
        let (client, config) = judge.filter(|_| !graded.is_empty())?;
        let report_failure = |error: &Error| {
            tracing::warn!("keeping the local grade: {error}");
            runtime.monitor.record_failure(|failures| &mut failures.judge, error.to_string());
        };
        ask_judge(client, config, graded).inspect_err(report_failure).ok()
    };
    let verdicts: Vec<_> = graded.iter().map(get_verdict).collect();
    runtime.edit(caller, move |edit| {
        let mut mood = edit.get_mood()?;
        for ((turn, graded), verdict) in turns.into_iter().zip(graded).zip(verdicts) {
            // One that was sent again with other text is graded in the next round.
            let is_as_graded =
                |current: &StoredRecord| current.record.usage.ungraded && current.record.text == turn.record.text;
            let Some(turn) = edit.find_by_seq(turn.seq)?.filter(is_as_graded) else { continue };
            mood.observe_message(&fold(&turn.record.text), turn.record.at.localize(&edit.settings.time_zone).hour());
            let decide_locally = || {
                graded.into_iter().filter(|graded| graded.should_promote(mood.valence)).map(Promotion::from).collect()
            };
            finish_grading(edit, turn, verdict.unwrap_or_else(decide_locally))?;
        }
        edit.update_mood(|state| *state = mood)
    })
}
