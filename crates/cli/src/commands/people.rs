//! People, and mood.

use anyhow::Result;
use jiyi_memory::access::caller::ALL_SCOPES;
use jiyi_memory::limits::MAX_PAGE_SIZE;
use jiyi_memory::operations::capture::mood;
use jiyi_memory::operations::capture::mood::MoodChange;
use jiyi_memory::operations::people::ledger::{Entries, EntryDraft};
use jiyi_memory::operations::people::profile::Profile;
use serde_json::json;
use ureq::http::Method;

use super::memories::{print_changed, print_written};
use crate::arguments::people::{Mood, People};
use crate::config::Config;
use crate::connection::{Connection, percent_encode};
use crate::local_time::resolve_time;
use crate::output::{self, build_table, escape_line, join_lines};

pub fn run_people_command(config: &Config, which: Option<People>) -> Result<()> {
    match which {
        None => {
            let known: jiyi_memory::operations::people::profile::People =
                Connection::open(config)?.get("/v1/people", &())?;
            output::print(config, &known, |known| {
                let rows = known.people.iter().map(|one| {
                    vec![
                        escape_line(&one.person),
                        escape_line(one.name.as_deref().unwrap_or_default()),
                        one.entries.to_string(),
                        one.messages.to_string(),
                    ]
                });
                build_table(&["person", "name", "entries", "messages"], rows.collect(), 2).to_string()
            })
        }
        Some(People::Show { person }) => {
            let profile: Profile = Connection::open(config)?
                .get(&format!("/v1/people/{}", percent_encode(&person)), &json!({"scope": ALL_SCOPES}))?;
            output::print(config, &profile, |Profile { entries, sayings, messages, topics, active_hours, .. }| {
                let summary = (*messages > 0).then(|| {
                    escape_line(&format!(
                        "{messages} messages, most in the hours {active_hours:?}; topics: {}",
                        topics.join(", ")
                    ))
                });
                join_lines(
                    summary
                        .into_iter()
                        .chain(entries.iter().chain(sayings).map(|memory| output::format_memory(config, memory))),
                )
            })
        }
        Some(People::Add { person, text, kind, due }) => print_written(
            config,
            &Connection::open(config)?.post(
                "/v1/ledger",
                &EntryDraft { person, text, kind, due: resolve_time(due, config)?, ..EntryDraft::default() },
            )?,
        ),
        Some(People::Mark { id, status }) => print_changed(
            config,
            Method::PATCH,
            &format!("/v1/ledger/{}", percent_encode(&id)),
            &json!({"status": status}),
        ),
        Some(People::Promises) => {
            let open: Entries = Connection::open(config)?
                .get("/v1/ledger", &json!({"kind": "promise", "status": "active", "limit": MAX_PAGE_SIZE}))?;
            output::print(config, &open, |open| {
                join_lines(open.entries.iter().map(|memory| output::format_memory(config, memory)))
            })
        }
    }
}

pub fn run_mood_command(config: &Config, Mood { set, intensity, reset }: Mood) -> Result<()> {
    let connection = Connection::open(config)?;
    let mood: mood::Mood = match set {
        Some(_) => connection.post("/v1/mood", &MoodChange { feeling: set, vector: None, intensity })?,
        None if reset => connection.call(Method::DELETE, "/v1/mood", &json!({}))?,
        None => connection.get("/v1/mood", &())?,
    };
    output::print(config, &mood, |mood::Mood { enabled, feeling, intensity, stage, state }| {
        let traits: Vec<_> = state.character.iter().map(|(side, value)| format!("{} {value:.2}", side)).collect();
        let (valence, arousal, turns) = (state.valence, state.arousal, state.experience);
        match enabled {
            true => format!(
                "feeling    {} {intensity:.2} (valence {valence:.2}, arousal {arousal:.2})\ncharacter  {}\nstage      {stage}, experience {turns}",
                feeling,
                traits.join(", ")
            ),
            false => "mood is switched off".into(),
        }
    })
}
