"""The cases of measure_growth.py: each is an operation, a data shape and the shape's usual size."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from crowd import post_together
from service import Json, Service
from trials import ask, check, stop
from workloads import (
    COMMON_WORD,
    STANDING_INSTRUCTION,
    import_memories,
    make_long_chinese_notes,
    make_long_name_meta,
    make_notes,
    make_object_meta,
    make_prose,
    make_random_chinese,
    make_repeated_log,
    make_short_line_messages,
    make_similar_episodes,
    make_timestamp,
    make_versions,
    write_batches,
    write_each,
)

# The `int` of both is the size.
Shape = Callable[[int], list[Json]]
Step = Callable[[Service, int], object]
SET_UP_CLIENTS = 16


@dataclass(frozen=True)
class Case:
    name: str
    size: int
    set_up: Step | None
    operation: Step
    # The operation leaves the store's size unchanged, so it can run many times to rise above the noise.
    is_repeatable: bool = False


def make_session(count: int) -> list[Json]:
    return make_notes(count, session="s", speaker="Ada", kind="episodic")


def make_reversed_versions(count: int) -> list[Json]:
    return make_versions(count)[::-1]


def make_alternating_versions(count: int) -> list[Json]:
    return [{"key": "user.city", "text": f"I live in {('Suzhou', 'Hangzhou')[index % 2]}", "at": make_timestamp(index)}
            for index in range(count)]


def make_identical_episodes(count: int) -> list[Json]:
    return make_notes(count, text="ran along the river in the morning", kind="episodic")


def make_rewrites(count: int) -> list[Json]:
    return make_notes(count, id="m0")


def make_scoped_notes(count: int) -> list[Json]:
    return [note | {"scope": f"project-{index}"} for index, note in enumerate(make_notes(count))]


def make_facts(count: int) -> list[Json]:
    return [note | {"key": f"fact.{index}"} for index, note in enumerate(make_notes(count))]


def make_meta_notes(count: int) -> list[Json]:
    return make_notes(count, meta=make_object_meta(2_000))


def make_long_texts(length: int) -> list[Json]:
    return make_notes(20, length)


def make_long_chinese_texts(length: int) -> list[Json]:
    return [{"text": make_random_chinese(length)} for _ in range(5)]


def make_session_turns(count: int) -> list[Json]:
    return [{"session": "s", "turn": index, "speaker": "Ada", "user": make_prose(60), "assistant": make_prose(60)}
            for index in range(count)]


def make_repeated_turns(count: int) -> list[Json]:
    return [{"session": "s", "turn": index, "user": STANDING_INSTRUCTION} for index in range(count)]


def make_long_turns(length: int) -> list[Json]:
    return [turn | {"user": make_prose(length), "assistant": make_prose(length)} for turn in make_session_turns(5)]


def make_people(count: int) -> list[Json]:
    return [{"person": f"person{index}", "text": make_prose(60)} for index in range(count)]


def make_entries(count: int) -> list[Json]:
    return [{"person": "Ada", "text": make_prose(60)} for _ in range(count)]


def store_shape(shape: Shape, write: Callable[[Service, list[Json]], None] = write_batches) -> Step:
    return lambda service, size: write(service, shape(size))


def post_each(path: str, shape: Shape) -> Step:
    return lambda service, size: [ask(service, "POST", path, body) for body in shape(size)]


def post_concurrently(path: str, shape: Shape) -> Step:
    """For a set-up: concurrent writes share a sync."""
    return lambda service, size: post_together(service, SET_UP_CLIENTS, [(path, body) for body in shape(size)])


def send_get(path: str, **query: Any) -> Step:
    return lambda service, _: ask(service, "GET", path, **query)


def send_post(path: str, **body: Any) -> Step:
    return lambda service, _: ask(service, "POST", path, body)


def compress_messages(make_body: Callable[[int], Json]) -> Step:
    return lambda service, size: ask(service, "POST", "/v1/compress", make_body(size))


def list_all_pages(service: Service, _: int) -> None:
    query: Json = {"limit": 200}
    while cursor := json.loads(ask(service, "GET", "/v1/memories", **query))["next"]:
        query["cursor"] = cursor


def freeze_facts(service: Service, session_count: int) -> None:
    write_batches(service, make_facts(20))
    for index in range(session_count):
        ask(service, "GET", "/v1/facts", session=f"s{index}")


def consolidate_all(service: Service, _: int) -> None:
    report = service.call("POST", "/v1/consolidate", {"full": True})
    # A consolidation that skips its work would otherwise pass with a low ratio.
    check(report["merged"] * 2 > report["scanned"], f"merged {report['merged']} of {report['scanned']} episodes")


def find_target(service: Service) -> str:
    """The path of the promoted sentence if there is one, else of the memory that was written last."""
    memories = service.call("GET", "/v1/memories", kind="preference", speaker="user", limit=1)["memories"]
    return f"/v1/memories/{(memories or service.call('GET', '/v1/memories', limit=1)['memories'])[0]['id']}"


def sleep_and_wake(service: Service, _: int) -> None:
    path = find_target(service)
    ask(service, "POST", f"{path}/sleep")
    ask(service, "POST", f"{path}/wake")


def delete_target(service: Service, _: int) -> None:
    ask(service, "DELETE", find_target(service))


def move_to_vault(service: Service, _: int) -> None:
    ask(service, "PATCH", find_target(service), {"zone": "vault"})


def back_up_store(service: Service, _: int) -> None:
    ask(service, "POST", "/v1/backup", {"folder": str(service.data.with_name("backup"))})


def restart_service(service: Service, _: int) -> None:
    stop(service)
    service.start()


NOTES = store_shape(make_notes)
SESSION = store_shape(make_session)
VERSIONS = store_shape(make_versions)
REWRITES = post_concurrently("/v1/memories", make_rewrites)
LONG_TEXTS = store_shape(make_long_texts)
META_NOTES = store_shape(make_meta_notes)
SCOPES = store_shape(make_scoped_notes)
IDENTICAL_EPISODES = store_shape(make_identical_episodes)
REPEATED_TURNS = post_concurrently("/v1/turns", make_repeated_turns)
PEOPLE = post_concurrently("/v1/ledger", make_people)

RECALL = send_post("/v1/recall", query=COMMON_WORD, scope="*", deep=True, peek=True)
CONTEXT = send_post("/v1/context", query=COMMON_WORD, peek=True)
HISTORY = send_get("/v1/memories/m0/history")
GRAPH = send_get("/v1/graph", limit=5_000)
DELETE_ALL = send_post("/v1/memories/delete", filter={"tags": ["bulk"]}, confirm=True)

# The size is a count of memories, turns, sessions or people, unless the name gives another unit.
CASES = [
    Case("write: notes", 150, None, store_shape(make_notes, write_each)),
    Case("write: one key, oldest first", 150, None, store_shape(make_versions, write_each)),
    Case("write: one key, newest first", 150, None, store_shape(make_reversed_versions, write_each)),
    Case("write: one key, two values", 150, None, store_shape(make_alternating_versions, write_each)),
    Case("write: one memory rewritten", 150, None, store_shape(make_rewrites, write_each)),
    Case("write: long meta name (items)", 800, None,
         store_shape(lambda size: make_notes(5, meta=make_long_name_meta(size)), write_each), True),
    Case("batch: notes", 1_000, None, NOTES),
    Case("batch: one session", 1_000, None, SESSION),
    Case("batch: one key, oldest first", 1_000, None, VERSIONS),
    Case("batch: one key, newest first", 1_000, None, store_shape(make_reversed_versions)),
    Case("batch: one key, two values", 1_000, None, store_shape(make_alternating_versions)),
    Case("batch: identical episodes", 1_000, None, IDENTICAL_EPISODES),
    Case("batch: many scopes", 1_000, None, SCOPES),
    Case("batch: large meta", 20, None, META_NOTES),
    Case("batch: long texts (characters)", 10_000, None, LONG_TEXTS),
    Case("batch: long Chinese texts (characters)", 10_000, None, store_shape(make_long_chinese_texts)),
    Case("turn: one session", 150, None, post_each("/v1/turns", make_session_turns)),
    Case("turn: repeated sentence", 200, None, post_each("/v1/turns", make_repeated_turns)),
    Case("turn: long texts (characters)", 10_000, None, post_each("/v1/turns", make_long_turns)),
    Case("import: notes", 1_000, None, store_shape(make_notes, import_memories)),
    Case("import: one key, oldest first", 300, None, store_shape(make_versions, import_memories)),
    Case("import: one key, newest first", 300, None, store_shape(make_reversed_versions, import_memories)),
    Case("import: identical episodes", 1_000, None, store_shape(make_identical_episodes, import_memories)),
    Case("export: notes", 1_000, NOTES, send_get("/v1/export"), True),
    Case("export: one memory rewritten", 200, REWRITES, send_get("/v1/export"), True),
    Case("list: notes", 1_000, NOTES, list_all_pages, True),
    Case("list: large meta", 20, META_NOTES, list_all_pages, True),
    Case("recall: one session", 1_000, SESSION, RECALL, True),
    Case("recall: one key", 200, VERSIONS, RECALL, True),
    Case("recall: many scopes", 1_000, SCOPES, RECALL, True),
    Case("recall: repeated sentence", 200, REPEATED_TURNS,
         send_post("/v1/recall", query=STANDING_INSTRUCTION, peek=True), True),
    Case("context: identical episodes", 1_000, IDENTICAL_EPISODES, CONTEXT, True),
    Case("context: long texts (characters)", 10_000, LONG_TEXTS, CONTEXT, True),
    Case("facts: many keys", 1_000, store_shape(make_facts), send_get("/v1/facts"), True),
    Case("facts: freeze in many sessions", 150, None, freeze_facts),
    Case("compress: short lines (messages)", 2, None, compress_messages(make_short_line_messages), True),
    Case("compress: repeated log (copies)", 3, None, compress_messages(make_repeated_log), True),
    Case("graph: notes", 500, NOTES, GRAPH, True),
    Case("graph: identical episodes", 500, IDENTICAL_EPISODES, GRAPH, True),
    Case("map: one session", 500, SESSION, send_get("/v1/map", limit=5_000), True),
    Case("conflicts: notes", 100, NOTES, send_get("/v1/conflicts"), True),
    Case("history: one key", 200, VERSIONS, HISTORY, True),
    Case("history: one memory rewritten", 200, REWRITES, HISTORY, True),
    Case("links: one session", 1_000, SESSION, send_get("/v1/memories/m0/links"), True),
    Case("profile: one speaker", 50, post_concurrently("/v1/turns", make_session_turns),
         send_get("/v1/people/Ada"), True),
    Case("profile: list many people", 200, PEOPLE, send_get("/v1/people"), True),
    Case("ledger: write for one person", 150, None, post_each("/v1/ledger", make_entries)),
    Case("ledger: digest of many people", 200, PEOPLE,
         send_post("/v1/ledger/digest", query="a gift for person7"), True),
    Case("consolidate: groups of four", 500, store_shape(make_similar_episodes), consolidate_all),
    Case("consolidate: identical episodes", 300, IDENTICAL_EPISODES, consolidate_all),
    Case("filtered delete preview: notes", 1_000, NOTES,
         send_post("/v1/memories/delete", filter={"tags": ["bulk"]}), True),
    Case("filtered delete: one session", 1_000, SESSION, DELETE_ALL),
    Case("filtered delete: one key", 1_000, VERSIONS, DELETE_ALL),
    Case("filtered delete: long Chinese texts", 10, store_shape(make_long_chinese_notes), DELETE_ALL),
    Case("filtered delete: repeated sentence", 500, REPEATED_TURNS,
         send_post("/v1/memories/delete", filter={"session": "s"}, confirm=True)),
    Case("sleep and wake: repeated sentence", 200, REPEATED_TURNS, sleep_and_wake, True),
    Case("sleep and wake: one key", 200, VERSIONS, sleep_and_wake, True),
    Case("sleep and wake: fact frozen in many sessions", 150, freeze_facts, sleep_and_wake, True),
    Case("delete: repeated sentence", 500, REPEATED_TURNS, delete_target),
    Case("delete: one memory rewritten", 2_000, REWRITES, delete_target),
    Case("vault move: repeated sentence", 500, REPEATED_TURNS, move_to_vault),
    Case("rescope: notes", 2_000, store_shape(lambda size: make_notes(size, scope="old")),
         send_post("/v1/rescope", **{"from": "old", "to": "new"})),
    Case("compact: notes", 1_000, NOTES, send_post("/v1/compact"), True),
    Case("backup: notes", 8_000, NOTES, back_up_store),
    Case("verify: notes", 1_000, NOTES, send_post("/v1/verify"), True),
    Case("reindex: notes", 1_000, NOTES, send_post("/v1/reindex"), True),
    Case("restart: notes", 3_000, NOTES, restart_service),
    Case("restart: large meta", 30, META_NOTES, restart_service),
]
