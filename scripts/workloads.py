"""Seeded data shapes and loaders shared by measure_growth.py, measure_isolation.py and fault_overload.py."""

import argparse
import json
import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol, TypeVar

from service import Json, Service
from trials import ask, check, encode, sentence

MAX_TEXT_CHARS = 100_000
MAX_BATCH_SIZE = 1_000
MAX_BODY_BYTES = 16 << 20
# Keeps a loader's request under the limit of 500,000 values, even when `meta` has 8 bytes for each two values.
LOAD_BYTES = 1_500_000
STANDING_INSTRUCTION = "以后都用中文回答我"
COMMON_WORD = "river"
HAN_CHARACTERS = [chr(code) for code in range(0x4E00, 0x9FA6)]
# Matches every text of `make_long_chinese_notes`.
CHINESE_QUERY = "".join(HAN_CHARACTERS[:20])
# Reseeded before each case, so that `--only` does not change a case's data.
rng = random.Random()
VOCABULARY = sentence(random.Random(0), 5_000).split()


class Named(Protocol):
    @property
    def name(self) -> str: ...


CaseType = TypeVar("CaseType", bound=Named)


def add_only_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", action="append", default=[], metavar="NAME",
                        help="run the cases whose name contains NAME; repeatable")


def select_cases(cases: list[CaseType], substrings: list[str]) -> list[CaseType]:
    for substring in substrings:
        check(any(substring in case.name for case in cases), f"--only {substring!r} matches no case")
    return [case for case in cases if not substrings or any(substring in case.name for substring in substrings)]


def make_prose(length: int) -> str:
    """Sentences over a fixed vocabulary, so that texts share terms as natural language does."""
    sentences = (f"{COMMON_WORD} {' '.join(rng.choices(VOCABULARY, k=9))}." for _ in range(length // 60 + 1))
    return " ".join(sentences)[:length]


def make_random_english(length: int) -> str:
    """Nearly every word is a new index term."""
    return sentence(rng, length // 6 + 1)[:length]


def make_random_chinese(length: int) -> str:
    return "".join(rng.choices(HAN_CHARACTERS, k=length))


def make_timestamp(minutes: int) -> str:
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)).isoformat()


def make_object_meta(item_count: int = 8_000) -> Json:
    """64 KB as JSON at the default `item_count`, and many times that once parsed."""
    return {"rows": [{"a": 0}] * item_count}


def make_long_name_meta(item_count: int = 8_000) -> Json:
    """One long field name over many strings: 62 KB at the default `item_count`."""
    return {"n" * (item_count * 15 // 4): ["a"] * item_count}


def make_notes(count: int, length: int = 60, **fields: Any) -> list[Json]:
    return [{"id": f"m{index}", "text": make_prose(length), "tags": ["bulk"], **fields} for index in range(count)]


def make_long_chinese_notes(count: int, length: int = MAX_TEXT_CHARS) -> list[Json]:
    """From 300 distinct characters, so that each text has tens of thousands of terms, shared with the others."""
    return [note | {"text": "".join(rng.choices(HAN_CHARACTERS[:300], k=length))} for note in make_notes(count)]


def make_versions(count: int) -> list[Json]:
    """Versions of one key, oldest first."""
    return [note | {"key": "user.city", "at": make_timestamp(index)} for index, note in enumerate(make_notes(count))]


def make_similar_episodes(count: int) -> list[Json]:
    """Groups of four episodes with one text, which consolidation merges."""
    texts = [make_random_english(47) for _ in range(count // 4 + 1)]
    return [note | {"text": texts[index // 4], "kind": "episodic"} for index, note in enumerate(make_notes(count))]


def make_largest_batch(language: str) -> Json:
    """A batch within 1% of the body limit, of texts at the text limit."""
    make_text, character_bytes = {"Chinese": (make_random_chinese, 3), "English": (make_random_english, 1)}[language]
    count = MAX_BODY_BYTES // (MAX_TEXT_CHARS * character_bytes)
    memories = [{"text": make_text(MAX_TEXT_CHARS)} for _ in range(count)]
    spare_bytes = MAX_BODY_BYTES - len(encode({"memories": memories})) - 100
    return {"memories": [*memories, {"text": make_text(spare_bytes // character_bytes)}]}


def make_short_line_messages(message_count: int, line_count: int = 14_000) -> Json:
    texts = (make_random_english(line_count * 6).replace(" ", "\n") for _ in range(message_count))
    return {"messages": [{"role": "user", "text": text} for text in texts]}


def make_repeated_log(copy_count: int) -> Json:
    """The distinct lines do not fill `budget`, so a summary cannot stop before it has considered every line."""
    lines = [sentence(rng, 4) for _ in range(1_500)]
    message = {"role": "user", "text": "\n".join(lines * 3)[:MAX_TEXT_CHARS]}
    return {"messages": [message] * copy_count, "budget": MAX_TEXT_CHARS}


def split_batches(rows: Iterable[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    batch_bytes = 0
    for row in rows:
        row_bytes = len(encode(row))
        if batch and (len(batch) == MAX_BATCH_SIZE or batch_bytes + row_bytes > LOAD_BYTES):
            yield batch
            batch, batch_bytes = [], 0
        batch.append(row)
        batch_bytes += row_bytes
    if batch:
        yield batch


def write_each(service: Service, memories: list[Json]) -> None:
    for memory in memories:
        ask(service, "POST", "/v1/memories", memory)


def write_batches(service: Service, memories: list[Json]) -> None:
    for batch in split_batches(memories):
        ask(service, "POST", "/v1/memories/batch", {"memories": batch})


def import_memories(service: Service, memories: list[Json]) -> None:
    for batch in split_batches({"memory": memory} for memory in memories):
        arrivals = json.loads(ask(service, "POST", "/v1/import", {"memories": batch}))["arrivals"]
        rejected = [arrival for arrival in arrivals if "stored" not in arrival]
        check(not rejected, f"import did not store {len(rejected)} rows: {rejected[:1]}")


def warm_up(service: Service) -> None:
    """Loads the dictionaries, patterns and classifier that the service initializes on first use."""
    text = f"{STANDING_INSTRUCTION}. I like {sentence(rng)}."
    service.call("POST", "/v1/turns", {"session": "s", "turn": sentence(rng), "user": text}, space="warm-up")
    service.call("POST", "/v1/context", {"query": text, "peek": True}, space="warm-up")
    service.settle()
