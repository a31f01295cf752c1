//! The injected clock, worker supervision, staged edits, rights and error sources.

use std::error::Error as _;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::access::caller::Caller;
use crate::access::rights::{AdminRight, Authorized, WriteRight};
use crate::engine::Engine;
use crate::error::{BoxedError, Error, Result};
use crate::limits::reject_field;
use crate::operations::capture::mood::get_mood;
use crate::operations::capture::turns::capture_turn;
use crate::operations::maintenance::audit::{AuditRequest, list_audit_events};
use crate::operations::maintenance::status::{Status, get_status};
use crate::operations::memories::forget::{DeleteOptions, delete_memories, delete_memory};
use crate::operations::memories::history::get_history;
use crate::operations::memories::read::get_memory;
use crate::operations::memories::stats::get_stats;
use crate::operations::memories::strength::plot_strength;
use crate::operations::memories::update::undo_change;
use crate::operations::memories::write::write_memory;
use crate::operations::prompt::facts::{FactsRequest, build_facts};
use crate::operations::recall::neighbours::list_neighbours;
use crate::operations::recall::search::recall_memories;
use crate::operations::transfer::export::export_space;
use crate::operations::transfer::import::{ImportRequest, import_memories};
use crate::operations::transfer::rescope::rescope_memories;
use crate::record::forgetting::Forgetting;
use crate::record::labels::{Kind, State, Tier};
use crate::record::memory::Memory;
use crate::record::space_name::SpaceName;
use crate::record::stored::Record;
use crate::runtime::RuntimeOptions;
use crate::runtime::clock::Clock;
use crate::runtime::judge::{JudgeClient, JudgePrompt};
use crate::settings::capture::{JudgeConfig, Protocol};
use crate::settings::model_choice::ModelChoice;
use crate::settings::{Lifetime, Settings};
use crate::store::database::Store;
use crate::store::directory::DataDirectory;
use crate::write::edit::{Edit, EditMode};

const START: Timestamp = Timestamp::constant(1_700_000_000, 0);

struct ManualClock(Mutex<Timestamp>);

/// Panics on its first call, and then keeps the first statement.
struct PanickingJudge(AtomicBool);

struct Fixture {
    engine: Engine,
    clock: Arc<ManualClock>,
    owner: Authorized<WriteRight>,
    _directory: tempfile::TempDir,
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        *self.0.lock()
    }
}

impl JudgeClient for PanickingJudge {
    fn complete_chat(&self, _: &JudgeConfig, _: &JudgePrompt) -> Result<String, BoxedError> {
        assert!(self.0.swap(true, Ordering::SeqCst), "on purpose");
        Ok(r#"{"keep": [{"number": 1, "topic": "health", "key": "user.allergy"}]}"#.into())
    }

    fn classify_statements(&self, _: &JudgeConfig, _: &[&str]) -> Result<Vec<(Kind, Tier)>, BoxedError> {
        Err("unused".into())
    }
}

impl Fixture {
    fn open(settings: Settings) -> Self {
        let (directory, clock) = (tempfile::tempdir().unwrap(), Arc::new(ManualClock(Mutex::new(START))));
        let options = RuntimeOptions {
            settings: Settings { model: ModelChoice::Off, time_zone: TimeZone::UTC, ..settings },
            lifetime: Lifetime::Service,
            clock: clock.clone(),
            judge_client: Some(Box::new(PanickingJudge(AtomicBool::new(false)))),
        };
        let engine = Engine::open(&DataDirectory::new(directory.path()), options).unwrap();
        Self { engine, clock, owner: Authorized::owner(SpaceName::default()), _directory: directory }
    }

    fn write(&self, draft: Value) -> Memory {
        write_memory(self.engine.runtime(), &self.owner, serde_json::from_value(draft).unwrap()).unwrap().memory
    }

    fn get_status(&self) -> Status {
        get_status(self.engine.runtime(), &self.owner.authorize().unwrap())
    }
}

fn wait_until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "timed out");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn writes_audit_events_fading_and_purging_follow_the_injected_clock() {
    let forgetting = Forgetting { purge_after_days: NonZeroU32::new(30), ..Forgetting::default() };
    let fixture =
        Fixture::open(Settings { forgetting, idle_timeout: Duration::from_millis(20), ..Settings::default() });
    let (runtime, memory) = (fixture.engine.runtime(), fixture.write(json!({"text": "门禁卡在抽屉里"})));
    let events = list_audit_events(runtime, &fixture.owner, &AuditRequest::default()).unwrap().events;
    assert_eq!((memory.at.instant, events[0].at.instant, memory.strength), (START, START, 1.0));

    let dormant_from = plot_strength(runtime, &fixture.owner, &memory.id).unwrap().dormant_from.unwrap().instant;
    *fixture.clock.0.lock() = dormant_from;
    assert_eq!(get_memory(runtime, &fixture.owner, &memory.id).unwrap().state, State::Dormant);
    *fixture.clock.0.lock() = dormant_from + SignedDuration::from_hours(24 * 31);
    wait_until(|| fixture.get_status().memories == 0);
}

#[test]
fn grading_continues_after_a_panic_and_status_counts_it() {
    let judge =
        JudgeConfig { protocol: Protocol::OpenAi, url: String::new(), model: None, key: None, timeout: Duration::ZERO };
    let fixture = Fixture::open(Settings { judge: Some(judge), ..Settings::default() });
    let turn = serde_json::from_value(json!({"session": "s", "turn": 1, "user": "我对花生过敏"})).unwrap();
    capture_turn(fixture.engine.runtime(), &fixture.owner, turn).unwrap();
    wait_until(|| fixture.get_status().pending == 0);
    let (failures, facts) = (
        fixture.get_status().failures,
        build_facts(fixture.engine.runtime(), &fixture.owner, &FactsRequest::default()).unwrap(),
    );
    assert_eq!((failures.grading, failures.last.unwrap()), (1, format!("grading: {}", Error::Panicked)));
    assert!(facts.text.contains("[user.allergy]"), "{}", facts.text);
}

#[test]
fn a_panic_in_an_edit_stores_nothing_and_the_writer_continues() {
    let fixture = Fixture::open(Settings::default());
    let outcome = fixture.engine.runtime().edit(&fixture.owner, |edit| -> Result<()> {
        edit.create(Record { text: "staged".into(), ..Record::new(None, edit.now) })?;
        panic!("on purpose")
    });
    assert!(matches!(outcome, Err(Error::Panicked)));
    assert_eq!((fixture.write(json!({"text": "written"})).number, fixture.get_status().memories), (1, 1));
}

#[test]
fn a_refused_or_previewed_edit_stores_neither_records_nor_notes() {
    let fixture = Fixture::open(Settings::default());
    let (runtime, owner) = (fixture.engine.runtime(), &fixture.owner);
    let stage_changes = |edit: &mut Edit| {
        edit.update_mood(|mood| mood.experience += 1)?;
        edit.create(Record { text: "staged".into(), ..Record::new(None, edit.now) })?;
        Ok(edit.get_mood()?.experience)
    };
    let get_stored = || (fixture.get_status().memories, get_mood(runtime, owner).unwrap().state.experience);
    assert!(runtime.edit(owner, move |edit| stage_changes(edit).and(reject_field::<()>("text", "refused"))).is_err());
    let run_twice = |mode| runtime.edit_in_batches(owner, mode, [(); 2], move |edit, ()| stage_changes(edit)).unwrap();
    assert_eq!((run_twice(EditMode::Preview), get_stored()), (vec![1, 2], (0, 0)));
    assert_eq!((run_twice(EditMode::Commit), get_stored()), (vec![1, 2], (2, 2)));
}

#[test]
fn an_agent_is_confined_by_every_operation_and_not_only_by_those_that_tools_call() {
    let fixture = Fixture::open(Settings::default());
    let runtime = fixture.engine.runtime();
    fixture.write(json!({"id": "other", "text": "蓝鲸 other", "scope": "other"}));
    fixture.write(json!({"id": "vault", "text": "蓝鲸 vault", "zone": "vault"}));
    let agent: Authorized<WriteRight> =
        Caller::owner(SpaceName::default()).into_agent(Some("shop".into())).authorize().unwrap();
    fn parse<T: DeserializeOwned>(request: Value) -> T {
        serde_json::from_value(request).unwrap()
    }
    for id in ["other", "vault"] {
        let errors = [
            get_memory(runtime, &agent, id).err(),
            get_history(runtime, &agent, id).err(),
            plot_strength(runtime, &agent, id).err(),
            list_neighbours(runtime, &agent, id, None).err(),
            list_audit_events(runtime, &agent, &parse(json!({"id": id}))).err(),
            undo_change(runtime, &agent, id).err(),
            delete_memory(runtime, &agent, id, DeleteOptions::default()).err(),
            write_memory(runtime, &agent, parse(json!({"id": id, "text": "overwritten"}))).err(),
        ];
        assert!(errors.iter().all(|error| matches!(error, Some(Error::NotFound(_)))), "{id}: {errors:?}");
    }
    let errors = [
        recall_memories(runtime, &agent, &parse(json!({"query": "蓝鲸", "scope": "*"}))).err(),
        recall_memories(runtime, &agent, &parse(json!({"query": "蓝鲸", "filter": {"scope": "other"}}))).err(),
        delete_memories(runtime, &agent, &parse(json!({"filter": {"zone": "vault"}, "confirm": true}))).err(),
        write_memory(runtime, &agent, parse(json!({"text": "new", "scope": "other"}))).err(),
        rescope_memories(runtime, &agent, parse(json!({"from": "other", "to": "shop"}))).err(),
        import_memories(runtime, &agent, ImportRequest::default()).err(),
        export_space(runtime, &agent, &mut Vec::new()).err(),
        agent.authorize::<AdminRight>().err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Forbidden(_)))), "{errors:?}");
    let deletion =
        delete_memories(runtime, &agent, &parse(json!({"filter": {"kind": "semantic"}, "confirm": true}))).unwrap();
    assert_eq!((deletion.matched, fixture.get_status().memories), (0, 2));
    assert!(get_stats(runtime, &agent).unwrap().scopes.is_empty());
}

#[test]
fn a_storage_error_keeps_its_source() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Store::open(&DataDirectory::new(file.path().join("data")), Lifetime::OneCommand, START).err().unwrap();
    let source = std::iter::successors(error.source(), |error| (*error).source())
        .find_map(|error| error.downcast_ref::<std::io::Error>());
    assert_eq!(source.unwrap().kind(), std::io::ErrorKind::NotADirectory, "{error}");
}
