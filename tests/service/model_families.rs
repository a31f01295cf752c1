//! Random operations across features, with vectors on. Each statement has a marker word that no other has, and the
//! exports before and after each step are checked against what that step may do. `JIYI_TEST_ROUNDS` sets how many.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Home, Service, column, id_of, tiny};

const MARKER_PREFIX: &str = "zq";
const MARKER_LENGTH: usize = 9;
const SCOPES: [Option<&str>; 3] = [None, Some("a"), Some("b")];

/// An export, by id.
type Snapshot = BTreeMap<String, Value>;

/// What a step is allowed to do.
#[derive(Default)]
struct Step {
    name: String,
    /// The memories that it deletes. Digests may go in any step.
    deleted_ids: BTreeSet<String>,
    may_restore_versions: bool,
    may_drop_revisions: bool,
}

struct Trial {
    home: Home,
    service: Option<Service>,
    rng: Rng,
    day: i64,
    counter: usize,
    /// Markers that only the vault may still hold.
    deleted_markers: BTreeSet<String>,
    /// Lines of earlier exports, to import again.
    exported_lines: Vec<Value>,
    /// How often each situation arose, so that the test cannot pass by never reaching one.
    coverage: BTreeMap<&'static str, usize>,
}

fn find_markers(value: &Value) -> BTreeSet<String> {
    let text = value.to_string();
    text.match_indices(MARKER_PREFIX)
        .filter_map(|(offset, _)| text.get(offset..offset + MARKER_LENGTH))
        .map(String::from)
        .collect()
}

fn is_turn(memory: &Value) -> bool {
    memory["exact"]["record"]["origin"].is_string()
}

fn is_digest(memory: &Value) -> bool {
    memory["exact"]["record"]["copy"] == "digest"
}

fn is_sentence(memory: &Value) -> bool {
    memory["exact"]["record"]["copy"]["excerpt"].is_object()
}

fn is_in_vault(memory: &Value) -> bool {
    memory["zone"] == "vault"
}

fn is_superseded(memory: &Value) -> bool {
    memory["exact"]["record"]["superseded"] == true
}

impl Trial {
    fn new(seed: u64) -> Self {
        let home = Home::new().with("JIYI_CAPACITY", 20).with("JIYI_GRAPH_THRESHOLD", 5);
        let mut trial = Self {
            home,
            service: None,
            rng: Rng::with_seed(seed),
            day: 0,
            counter: 0,
            deleted_markers: BTreeSet::new(),
            exported_lines: Vec::new(),
            coverage: BTreeMap::new(),
        };
        trial.restart(0);
        trial
    }

    fn service(&self) -> &Service {
        self.service.as_ref().unwrap()
    }

    fn restart(&mut self, elapsed_days: i64) {
        (self.service, self.day) = (None, self.day + elapsed_days);
        self.home.set_clock(&self.format_day(0));
        self.service = Some(self.home.serve(tiny()));
    }

    fn format_day(&self, offset: i64) -> String {
        jiff::Timestamp::from_second(1_800_000_000 + 86_400 * (self.day + offset)).unwrap().to_string()
    }

    fn take_snapshot(&self) -> Snapshot {
        self.service().settle();
        self.service().export("").into_iter().map(|memory| (id_of(&memory).to_owned(), memory)).collect()
    }

    fn create_marker(&mut self) -> String {
        let letters =
            (MARKER_PREFIX.len()..MARKER_LENGTH).map(|_| char::from(*self.rng.choice(b"bcfhkmptvwx").unwrap()));
        MARKER_PREFIX.chars().chain(letters).collect()
    }

    fn create_name(&mut self) -> String {
        self.counter += 1;
        format!("m{}", self.counter)
    }

    fn create_note(&mut self) -> Value {
        let (id, marker, age) = (self.create_name(), self.create_marker(), self.rng.i64(-20..400));
        let mut note = json!({"id": id, "at": self.format_day(-age), "scope": self.rng.choice(SCOPES)});
        if self.rng.bool() {
            (note["text"], note["key"]) = (format!("取值 {marker}").into(), self.rng.choice(["k0", "k1"]).into());
            note["speaker"] = self.rng.choice([None, None, Some("Ada")]).flatten().into();
        } else {
            let topic = self.rng.choice(["讨论数据库迁移方案", "又认真仔细地讨论数据库迁移方案的各种细节"]).unwrap();
            (note["text"], note["kind"]) = (format!("{topic} {marker}").into(), "episodic".into());
        }
        note
    }

    /// The judge's route promotes both statements, whatever the tiny model makes of them.
    fn send_turn(&mut self, before: &Snapshot, turn: String, session: Value, scope: Value) {
        let is_repeatable = |memory: &&Value| {
            is_sentence(memory)
                && memory["state"] == "active"
                && memory["revision"].as_u64() < Some(3)
                && !is_in_vault(memory)
        };
        let repeatable =
            Vec::from_iter(before.values().filter(is_repeatable).filter_map(|memory| memory["text"].as_str()));
        let repeated = self.rng.choice(repeatable).filter(|_| self.rng.bool()).map(String::from);
        let statements = [
            repeated.unwrap_or_else(|| format!("我喜欢 {}", self.create_marker())),
            format!("我常用 {}", self.create_marker()),
        ];
        let reply = if self.rng.bool() {
            statements[1].replace('我', "你") + "，那就继续。"
        } else {
            "好的。".into()
        };
        let request = json!({"session": session, "turn": turn, "scope": scope, "user": statements.join("。") + "。然后呢？", "assistant": reply});
        let (_, captured) = self.service().request("POST", "/v1/turns", request);
        self.service().settle();
        let answer = json!({"keep": [{"number": 1, "topic": "preference"}, {"number": 2, "topic": "preference"}]});
        if let Some(id) = captured["ids"][0].as_str() {
            self.service().request("POST", &format!("/v1/turns/{id}/judge"), json!({"answer": answer.to_string()}));
        }
    }

    fn delete_by_filter(&mut self, target: &Value, step: &mut Step) {
        let mut filter = match self.rng.u8(0..5) {
            0 | 1 if target["session"].is_string() => json!({"session": target["session"]}),
            2 if target["key"].is_string() => json!({"key": target["key"], "state": "active"}),
            3 => json!({"kind": target["kind"], "scope": target["scope"], "state": target["state"]}),
            _ => json!({"since": target["at"], "until": target["at"]}),
        };
        filter["zone"] = is_in_vault(target).then_some("vault").into();
        let request = json!({"filter": filter, "history": self.rng.bool()});
        let reply = self.service().delete_as_previewed(request);
        (step.name, step.deleted_ids) =
            (format!("delete {filter}"), serde_json::from_value(reply["ids"].clone()).unwrap());
    }

    fn run_step(&mut self, before: &Snapshot) -> Step {
        let target = self.rng.choice(before.values()).cloned().unwrap_or_default();
        let (id, mut step) = (target["id"].as_str().unwrap_or_default(), Step::default());
        let choice = if before.len() < 6 {
            self.rng.u8(0..9)
        } else {
            self.rng.u8(0..28) + if before.len() > 40 { 9 } else { 0 }
        };
        let mut patch = |trial: &Self, changes: Value| {
            step.name = format!("patch {id} {changes}");
            let (status, reply) = trial.service().request("PATCH", &format!("/v1/memories/{id}"), changes);
            assert!(status == 200 || status == 400, "{reply}");
        };
        match choice {
            0..5 => {
                let note = self.create_note();
                self.service().write(note);
            }
            5..9 => {
                let (turn, number) = (self.create_name(), self.rng.usize(0..3));
                self.send_turn(before, turn, json!(format!("s{number}")), json!(SCOPES[number]));
            }
            9 => {
                // One of the last few turns again, with other text.
                let (age, number) = (self.rng.usize(0..3), self.rng.usize(0..3));
                let turn = format!("m{}", self.counter.saturating_sub(age));
                self.send_turn(before, turn, json!(format!("s{number}")), json!(SCOPES[number]));
                step.may_restore_versions = true;
            }
            10 | 11 => {
                let text = format!("改成 {}", self.create_marker());
                patch(self, json!({"text": text}));
            }
            12 | 13 => {
                let scope = self.rng.choice(SCOPES);
                patch(self, json!({"scope": scope}));
            }
            14 | 15 => {
                patch(self, json!({"zone": (!is_in_vault(&target)).then_some("vault")}));
                step.may_drop_revisions = is_in_vault(&target);
            }
            16 => patch(self, json!({"pinned": target["pinned"] == false})),
            17 => {
                patch(self, json!({"tainted": target["tainted"] == false}));
                step.may_restore_versions = true;
            }
            18 => {
                let correction = json!({"id": self.create_name(), "text": format!("其实是 {}", self.create_marker()), "replaces": id});
                self.service().request("POST", "/v1/memories", correction);
            }
            19..22 => {
                let action = self.rng.choice(["sleep", "wake", "undo", "undo"]).unwrap();
                self.service().request("POST", &format!("/v1/memories/{id}/{action}"), Value::Null);
                (step.name, step.may_restore_versions) = (format!("{action} {id}"), action != "sleep");
            }
            22 => drop(self.service().post("/v1/consolidate", json!({"full": true}))),
            23 => {
                let earlier = self.rng.choose_multiple(self.exported_lines.iter(), 3).into_iter();
                let mut rows = Vec::from_iter(
                    earlier.map(|line| json!({"memory": {"text": line["text"]}, "exact": line["exact"]})),
                );
                rows.push(json!({"memory": self.create_note()}));
                self.service().post("/v1/import", json!({"memories": rows}));
            }
            24 => {
                let request = json!({"from": self.rng.choice(["a", "b"]), "to": self.rng.choice(SCOPES)});
                self.service().post("/v1/rescope", request);
            }
            25 | 28..32 => {
                self.service().act("delete", id);
                // A delete by id has no preview. It may take the memories that the target names or that name it.
                let after = self.take_snapshot();
                let is_related = |other: &Value| {
                    !find_markers(other).is_disjoint(&find_markers(&target)) || other.to_string().contains(id)
                };
                let gone = before
                    .values()
                    .filter(|other| !after.contains_key(id_of(other)) && !is_digest(other) && is_related(other));
                (step.name, step.deleted_ids) =
                    (format!("delete {id}"), gone.map(|other| id_of(other).to_owned()).collect());
            }
            _ => self.delete_by_filter(&target, &mut step),
        }
        step.name = format!("choice {choice} {}", step.name);
        step
    }

    fn check_step(&mut self, before: &Snapshot, after: &Snapshot, step: &Step) {
        let name = &step.name;
        // A digest is named only if it is deleted as an earlier version.
        let is_named =
            |memory: &Value| !is_digest(memory) || (is_superseded(memory) && step.deleted_ids.contains(id_of(memory)));
        let gone = before.values().filter(|memory| !after.contains_key(id_of(memory)) && is_named(memory));
        assert_eq!(BTreeSet::from_iter(gone.map(|memory| id_of(memory).to_owned())), step.deleted_ids, "{name}");

        // A text disappears only with a memory that held it, or with the revisions that a redaction drops.
        let deleted = Vec::from_iter(step.deleted_ids.iter().map(|id| &before[id]));
        let has_redacted = step.may_drop_revisions || deleted.iter().any(|memory| is_sentence(memory));
        let list_kept_markers = |memory: &Value| {
            find_markers(&if has_redacted {
                json!([memory["text"], memory["exact"]["record"]["whole"]])
            } else {
                memory.clone()
            })
        };
        let (remaining, deleted_markers) = (find_markers(&json!(after)), find_markers(&json!(deleted)));
        let is_corrected = |memory: &&Value| memory["exact"]["record"]["copy"]["excerpt"]["corrected"] == true;
        for marker in before.values().filter(|memory| !is_digest(memory)).flat_map(list_kept_markers) {
            assert!(
                remaining.contains(&marker) || deleted_markers.contains(&marker) || deleted.iter().any(is_corrected),
                "{name} lost {marker}"
            );
        }

        // A deleted note or sentence is gone from every turn too, unless another memory says the same.
        let statements = Vec::from_iter(after.values().filter(|memory| !is_turn(memory) && !is_digest(memory)));
        let deleted_statements = deleted.iter().filter(|memory| !is_turn(memory));
        self.deleted_markers.extend(deleted_statements.flat_map(|memory| find_markers(&memory["text"])));
        let stated = find_markers(&json!(statements));
        self.deleted_markers.retain(|marker| !stated.contains(marker));
        let outside_vault = find_markers(&json!(Vec::from_iter(after.values().filter(|memory| !is_in_vault(memory)))));
        self.deleted_markers.retain(|marker| outside_vault.contains(marker) || !remaining.contains(marker));
        assert_eq!(
            Vec::from_iter(self.deleted_markers.intersection(&outside_vault)),
            [""; 0],
            "{name} left deleted text"
        );

        let mut current_versions = BTreeSet::new();
        for (id, memory) in after {
            let (record, was_superseded) = (&memory["exact"]["record"], before.get(id).is_some_and(is_superseded));
            assert!(step.may_restore_versions || !was_superseded || is_superseded(memory), "{name} restored {id}");
            let is_in_chain = memory["key"].is_string()
                && ["superseded", "tainted", "scheduled", "withdrawn"].iter().all(|flag| record[flag].is_null());
            let speaker = Some(&memory["speaker"]).filter(|speaker| *speaker == "Ada");
            let chain = json!([memory["key"], memory["scope"], speaker, is_in_vault(memory)]).to_string();
            assert!(!is_in_chain || current_versions.insert(chain), "{name}: {id} is a second current version");
        }
    }

    /// No reply holds a deleted text, or one of which every statement is asleep or in the vault.
    fn check_replies(&mut self, snapshot: &Snapshot, name: &str) {
        let statements = snapshot.values().filter(|memory| !is_turn(memory) && !is_digest(memory));
        let (hidden, visible): (Vec<_>, Vec<_>) =
            statements.partition(|memory| is_in_vault(memory) || memory["state"] == "asleep");
        let [hidden, visible] = [hidden, visible]
            .map(|memories| find_markers(&memories.iter().map(|memory| memory["text"].clone()).collect()));
        let forbidden = BTreeSet::from_iter(hidden.difference(&visible).chain(&self.deleted_markers).cloned());
        let (service, query) = (
            self.service(),
            format!("我喜欢 常用 讨论 {}", Vec::from_iter(hidden.iter().map(|marker| &**marker)).join(" ")),
        );
        let replies = json!([
            service.recall(json!({"query": query, "scope": "*", "limit": 200, "deep": true})),
            service.context(json!({"query": query, "scope": "*", "peek": true})),
            service.facts("scope=*&budget=90000"),
            service.facts("scope=*&session=frozen"),
            service.listed(""),
            service.get("/v1/graph?scope=*&deep=true&links=false"),
            (["s0", "s1", "s2"].map(|session| service.get(&format!("/v1/sessions/{session}/messages")))),
        ]);
        assert_eq!(Vec::from_iter(find_markers(&replies).intersection(&forbidden)), [""; 0], "{name}");
        let situations = [
            ("digest", snapshot.values().any(is_digest)),
            ("gap", snapshot.values().any(|memory| memory["exact"]["record"]["whole"].is_string())),
            (
                "repeated sentence",
                snapshot.values().any(|memory| is_sentence(memory) && memory["derived_from"][2].is_string()),
            ),
            ("version", snapshot.values().any(is_superseded)),
            ("hidden text", !hidden.is_empty()),
            ("deleted text", !self.deleted_markers.is_empty()),
        ];
        situations.into_iter().for_each(|(situation, is_present)| {
            *self.coverage.entry(situation).or_default() += usize::from(is_present)
        });
    }

    /// All that is derived from the store.
    fn read_derived(&self) -> Value {
        let service = self.service();
        service.settle();
        let search = |rank_by: &str, shared: bool, scope: &str| {
            let request = json!({"query": "我喜欢讨论数据库迁移方案的取值", "rank_by": rank_by, "scope": scope, "shared": shared, "limit": 200});
            service.recall(request)["hits"].take()
        };
        let by_keywords = search("keywords", false, "*")
            .as_array()
            .unwrap()
            .iter()
            .map(|hit| json!([hit["id"], hit["score"]]))
            .collect::<Value>();
        let by_vectors = [(false, "*"), (true, "a")]
            .map(|(shared, scope)| crate::support::sorted(column(&search("vectors", shared, scope), "id")));
        json!([
            service.get("/v1/stats"),
            service.facts("scope=a"),
            service.get("/v1/people"),
            service.listed("state=dormant"),
            by_keywords,
            by_vectors
        ])
    }
}

#[test]
fn no_step_loses_or_leaks_a_text_and_derived_data_equals_a_rebuild() {
    let round_count: usize = std::env::var("JIYI_TEST_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let first_seed: u64 = std::env::var("JIYI_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut coverage = BTreeMap::new();
    // A rebuild after every step would hide an error that takes several steps to show.
    for (seed, rebuild_interval) in [(first_seed, 1), (first_seed + 1, 10)] {
        let mut trial = Trial { coverage, ..Trial::new(seed) };
        let mut before = trial.take_snapshot();
        for round in 0..round_count {
            let mut step = trial.run_step(&before);
            step.name = format!("seed {seed}, round {round}, {}", step.name);
            let after = trial.take_snapshot();
            trial.check_step(&before, &after, &step);
            trial.check_replies(&after, &step.name);
            if round % rebuild_interval == 0 {
                let derived = trial.read_derived();
                if round % 20 == 10 {
                    trial.restart(0)
                } else {
                    drop(trial.service().post("/v1/reindex", json!({})))
                }
                assert_eq!(trial.read_derived(), derived, "{}", step.name);
            }
            if round % 50 == 49 {
                trial.service().post("/v1/compact", Value::Null);
                assert_eq!(trial.service().post("/v1/verify", Value::Null)["ok"], true);
                assert!(
                    !trial.deleted_markers.iter().rev().take(10).any(|marker| trial.home.any_file_holds(marker)),
                    "{}",
                    step.name
                );
                trial.exported_lines = after
                    .values()
                    .filter(|memory| !is_turn(memory) && memory["derived_from"] == json!([]) && !is_sentence(memory))
                    .cloned()
                    .collect();
                trial.restart(30);
            }
            before = trial.take_snapshot();
        }
        coverage = trial.coverage;
    }
    assert!(coverage.values().all(|count| *count > 0), "{coverage:?}");
}
