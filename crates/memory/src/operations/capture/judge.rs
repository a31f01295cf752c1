//! Optional grading by an external judge: an LLM or a Jev classifier. The judge receives only masked statements.

use itertools::Itertools;
use jiyi_text::fold::fold;
use jiyi_text::statements::extract_statements;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::access::caller::Caller;
use crate::access::rights::{Authorized, WriteRight};
use crate::catalog::filter::Selection;
use crate::error::{BoxedError, Cause, Error, Result};
use crate::limits::{MAX_WHY_CHARS, check_count, check_fraction, check_name, check_text, reject_field};
use crate::operations::capture::promotion::{Promotion, finish_grading, is_gradable};
use crate::operations::memories::update::edit_memory;
use crate::record::inference::Topic;
use crate::record::labels::Tier;
use crate::record::lifecycle::Origin;
use crate::record::memory::Memory;
use crate::record::stored::Record;
use crate::runtime::Runtime;
use crate::runtime::classifier::GradedStatement;
use crate::runtime::judge::{JudgeClient, JudgePrompt};
use crate::settings::capture::{JudgeConfig, Protocol};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeAnswer {
    /// The LLM's reply, unmodified.
    pub answer: String,
}

#[derive(Deserialize)]
struct JudgeVerdict {
    keep: Vec<KeptStatement>,
}

#[derive(Deserialize)]
struct KeptStatement {
    number: usize,
    topic: Topic,
    importance: Option<f64>,
    key: Option<String>,
    text: Option<String>,
}

/// For a host that asks its own LLM. `id` is that of a turn's user side.
pub fn build_judge_prompt(runtime: &Runtime, caller: &Caller, id: &str) -> Result<JudgePrompt> {
    let turn = runtime.read(caller, Selection::default(), |view| view.read_by_id(id))?;
    let statements = list_judged_statements(&turn.record)?;
    Ok(if statements.is_empty() { JudgePrompt::default() } else { render_judge_prompt(&statements) })
}

/// Promotes the statements that the answer to [`build_judge_prompt`] selects, in addition to those of local grading.
/// Returns the turn.
pub fn apply_judge_answer(
    runtime: &Runtime,
    caller: &Authorized<WriteRight>,
    id: &str,
    JudgeAnswer { answer }: JudgeAnswer,
) -> Result<Memory> {
    edit_memory(runtime, caller, id, move |edit, turn| {
        let promotions = parse_verdict(&answer, &list_judged_statements(&turn.record)?)?;
        if turn.record.usage.ungraded {
            let hour = turn.record.at.localize(&edit.settings.time_zone).hour();
            edit.update_mood(|mood| mood.observe_message(&fold(&turn.record.text), hour))?;
        }
        finish_grading(edit, turn.clone(), promotions).map(|()| turn)
    })
}

pub(super) fn ask_judge(
    client: &dyn JudgeClient,
    config: &JudgeConfig,
    graded: &[GradedStatement],
) -> Result<Vec<Promotion>> {
    let statements = graded.iter().map(|graded| &*graded.text).collect_vec();
    let request_promotions = || -> Result<_, BoxedError> {
        if config.protocol == Protocol::OpenAi {
            return Ok(parse_verdict(&client.complete_chat(config, &render_judge_prompt(&statements))?, &statements)?);
        }
        let classified = graded.iter().zip(client.classify_statements(config, &statements)?);
        let kept = classified.filter(|(_, (_, tier))| *tier >= Tier::Important);
        Ok(kept
            .map(|(graded, (kind, tier))| Promotion {
                is_judged: true,
                kind: Some(kind),
                importance: Some(tier.importance()),
                ..graded.clone().into()
            })
            .collect())
    };
    request_promotions().map_err(|source| Error::Judge(Cause::new(source)))
}

fn list_judged_statements(turn: &Record) -> Result<Vec<&str>> {
    if turn.origin != Some(Origin::User) {
        return reject_field("id", "that memory is not the user's side of a turn");
    }
    Ok(if is_gradable(turn) { extract_statements(&turn.text) } else { Vec::new() })
}

fn render_judge_prompt(statements: &[&str]) -> JudgePrompt {
    let numbered: Vec<Value> =
        (1..).zip(statements).map(|(number, text)| json!({"number": number, "text": text})).collect();
    JudgePrompt { system: include_str!("judge-prompt.txt").into(), user: json!({"statements": numbered}).to_string() }
}

/// No error quotes the answer, which may hold the user's words and would reach the log.
fn parse_verdict(answer: &str, statements: &[&str]) -> Result<Vec<Promotion>> {
    let answer = answer.rsplit("</think>").next().unwrap_or_default();
    let json = answer.find('{').zip(answer.rfind('}')).and_then(|(start, end)| answer.get(start..=end));
    let Some(JudgeVerdict { keep }) = json.and_then(|json| serde_json::from_str(json).ok()) else {
        return reject_field("answer", "is not the JSON that the prompt asks for");
    };
    check_count("keep", keep.len(), statements.len())?;
    let to_promotion = |KeptStatement { number, topic, importance, key, text }| {
        let Some(quote) = statements.get(number.wrapping_sub(1)) else {
            return reject_field("number", "names no statement");
        };
        let [key, text] = [key, text].map(|value: Option<String>| value.filter(|value| !value.trim().is_empty()));
        importance.map_or(Ok(()), |importance| check_fraction("importance", importance))?;
        key.iter().try_for_each(|key| check_name("key", key))?;
        text.iter().try_for_each(|text| check_text("text", text, MAX_WHY_CHARS))?;
        Ok(Promotion { quote: quote.to_string(), is_judged: true, kind: None, topic, text, key, importance })
    };
    keep.into_iter().map(to_promotion).collect()
}
