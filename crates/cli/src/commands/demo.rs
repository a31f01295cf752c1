//! The dashboard on a temporary store of sample memories.

use anyhow::{Context, Result};
use jiff::SignedDuration;
use jiyi_memory::access::rights::Authorized;
use jiyi_memory::engine::Engine;
use jiyi_memory::operations::memories::forget::sleep_memory;
use jiyi_memory::operations::memories::update::update_memory;
use jiyi_memory::operations::memories::write::write_memory;
use jiyi_memory::operations::people::ledger::{EntryDraft, add_entry};
use jiyi_memory::operations::prompt::context::{ContextRequest, build_context};
use jiyi_memory::record::ledger::EntryKind;
use jiyi_memory::record::space_name::SpaceName;
use jiyi_memory::record::time::Time;
use jiyi_memory::store::directory::DataDirectory;
use jiyi_memory::write::draft::Draft;
use jiyi_memory::write::patch::Patch;
use serde::Deserialize;

use super::{background, serve};
use crate::config::Config;
use crate::config::flags::Serve;

const SCRIPT: &str = include_str!("../../sample/demo.jsonl");

#[derive(Deserialize)]
struct Step {
    /// For a promise, the days since its due time.
    days_ago: f64,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Memory(Box<Draft>),
    Entry(EntryDraft),
    /// A query for a context block, which reviews the memories that it finds.
    Ask(String),
    Sleep(String),
}

pub fn run_demo(config: Config, only_print: bool) -> Result<()> {
    let directory = tempfile::Builder::new().prefix("jiyi-demo-").tempdir()?;
    let mut config = Config { directory: DataDirectory::new(directory.path()), space: SpaceName::default(), ..config };
    (config.settings.judge, config.host) = (None, "127.0.0.1".into());
    let demo_config = config.clone();
    let on_ready = move |engine: &Engine, link: String| {
        (1..)
            .zip(SCRIPT.lines())
            .try_for_each(|(number, line)| run_step(engine, line).with_context(|| format!("demo line {number}")))?;
        eprintln!("These memories are invented. Press Ctrl-C to end the demo and throw them away.");
        background::show_link(&demo_config, &link, only_print)
    };
    serve::serve_with_callback(config, &Serve { host: None, port: Some(0) }, Box::new(on_ready))
}

fn run_step(engine: &Engine, line: &str) -> Result<()> {
    let (runtime, caller) = (engine.runtime(), &Authorized::owner(SpaceName::default()));
    let (Step { days_ago, action }, zone) = (serde_json::from_str(line)?, &runtime.settings().time_zone);
    let at = Some(Time::in_zone(
        runtime.local_now().instant - SignedDuration::from_secs((days_ago * 86_400.0) as i64),
        zone,
    ));
    Ok(match action {
        Action::Memory(draft) => write_memory(runtime, caller, Draft { at, ..*draft }).map(drop),
        Action::Entry(draft) if draft.kind == Some(EntryKind::Promise) => {
            add_entry(runtime, caller, EntryDraft { due: at, ..draft }).map(drop)
        }
        Action::Entry(draft) => add_entry(runtime, caller, draft).and_then(|written| {
            let mut patch = Patch::default();
            patch.at = at;
            update_memory(runtime, caller, &written.memory.id, patch).map(drop)
        }),
        Action::Ask(query) => build_context(
            runtime,
            caller,
            &ContextRequest { query, at, scope: Some("*".into()), ..ContextRequest::default() },
        )
        .map(drop),
        Action::Sleep(id) => sleep_memory(runtime, caller, &id).map(drop),
    }?)
}
