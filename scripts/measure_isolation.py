#!/usr/bin/env python3
"""Measure how long one heavy request in space A delays small writes in space B. Fail above 50 times the median.

Each case gets a fresh service with no model. A separate process writes to space B back to back, over one kept-alive
connection, from just before the request until its background work has ended. It then does so on the idle service for
as long (from 0.5 to 5 seconds), which gives the median write, and the longest idle write as the noise floor.
The ratio is the longest write during the request over the idle median.
"""

import gc
import http.client
import itertools
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from service import Json, Service
from trials import CONNECTION_LOST, Fault, arguments, check, encode, exchange, run, sentence, settings
from workloads import (
    MAX_BATCH_SIZE,
    MAX_TEXT_CHARS,
    add_only_option,
    make_largest_batch,
    make_long_chinese_notes,
    make_long_name_meta,
    make_notes,
    make_object_meta,
    make_repeated_log,
    make_short_line_messages,
    make_similar_episodes,
    make_versions,
    rng,
    select_cases,
    warm_up,
    write_batches,
)

MAX_RATIO = 50
MIN_IDLE_SECONDS, MAX_IDLE_SECONDS = 0.5, 5.0
WARM_UP_WRITE_COUNT = 20
STORE_SIZE = 20_000
HEAVY_SPACE, PROBE_SPACE = "default", "probe"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    # Encoded beforehand, so that the client does not compete for a core during the measurement.
    payload: bytes | None = None
    query: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    name: str
    # What space A holds beforehand.
    make_memories: Callable[[], list[Json]]
    make_requests: Callable[[Service], list[Request]]
    # A write that waits for space A's lock can block the writer thread, which every space shares.
    has_concurrent_writes: bool = False


def make_post(path: str, body: Json) -> list[Request]:
    return [Request("POST", path, encode(body))]


def make_get(path: str, **query: Any) -> list[Request]:
    return [Request("GET", path, query=query)]


def make_batch(memories: list[Json]) -> list[Request]:
    return make_post("/v1/memories/batch", {"memories": memories})


def make_imports(memories: list[Json]) -> list[Request]:
    rows = [{"memory": memory} for memory in memories]
    batches = (rows[start : start + MAX_BATCH_SIZE] for start in range(0, len(rows), MAX_BATCH_SIZE))
    return [Request("POST", "/v1/import", encode({"memories": batch})) for batch in batches]


def make_filtered_delete(_: Service) -> list[Request]:
    return make_post("/v1/memories/delete", {"filter": {"tags": ["bulk"]}, "confirm": True})


def make_store() -> list[Json]:
    return make_notes(STORE_SIZE, scope="old")


CASES = [
    Case("batch of 16 MB, Chinese", list, lambda _: make_post("/v1/memories/batch", make_largest_batch("Chinese"))),
    Case("batch of 16 MB, English", list, lambda _: make_post("/v1/memories/batch", make_largest_batch("English"))),
    Case("batch of 1,000 notes", list, lambda _: make_batch(make_notes(MAX_BATCH_SIZE, 420))),
    Case("import of 1,000 notes", list, lambda _: make_imports(make_notes(MAX_BATCH_SIZE, 420))),
    Case("update of 5 with a long meta name", lambda: make_notes(5, meta=make_long_name_meta()),
         lambda _: make_batch(make_notes(5))),
    Case("import of 3,000 versions of one key", list, lambda _: make_imports(make_versions(3_000))),
    Case("graph of 5,000 with writes", lambda: make_notes(5_000, 420),
         lambda _: make_get("/v1/graph", limit=5_000), has_concurrent_writes=True),
    Case("map of 5,000 with writes", lambda: make_notes(5_000, 420),
         lambda _: make_get("/v1/map", limit=5_000), has_concurrent_writes=True),
    Case("filtered delete of 200 long texts", lambda: make_long_chinese_notes(200), make_filtered_delete),
    Case("filtered delete of 20,000", make_store, make_filtered_delete),
    Case("rescope of 20,000", make_store, lambda _: make_post("/v1/rescope", {"from": "old", "to": "new"})),
    Case("full consolidation of 10,000", lambda: make_similar_episodes(10_000),
         lambda _: make_post("/v1/consolidate", {"full": True})),
    Case("compress of short lines", list, lambda _: make_post("/v1/compress", make_short_line_messages(150))),
    Case("compress of a repeated log", list, lambda _: make_post("/v1/compress", make_repeated_log(30))),
    Case("export of 20,000", make_store, lambda _: make_get("/v1/export")),
    Case("compact of 20,000", make_store, lambda _: make_post("/v1/compact", {})),
    Case("backup of 20,000", make_store,
         lambda service: make_post("/v1/backup", {"folder": str(service.data.with_name("backup"))})),
    Case("verify of 20,000", make_store, lambda _: make_post("/v1/verify", {})),
    Case("reindex of 20,000", make_store, lambda _: make_post("/v1/reindex", {})),
    Case("change of curve over 20,000", make_store,
         lambda _: [Request("PATCH", "/v1/settings", encode({"curve": "ebbinghaus"}))]),
    Case("list page of large memories", lambda: make_notes(100, MAX_TEXT_CHARS, meta=make_object_meta()),
         lambda _: make_get("/v1/memories", limit=1_000)),
]


def write_until_stopped(port: int, token: str, space: str, pipe: Connection) -> None:
    """The child process. Sends None once warm, and each write's seconds once `pipe` has a message; or an error."""
    # A collection would count as the service's latency.
    gc.disable()
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    durations: list[float] = []
    try:
        for write_count in itertools.count(1):
            payload = encode({"text": sentence(rng)})
            started = time.perf_counter()
            connection.request("POST", f"/v1/memories?space={space}", payload, headers)
            reply = connection.getresponse()
            body = reply.read()
            durations.append(time.perf_counter() - started)
            check(reply.status < 300, f"status {reply.status}: {body[:200]!r}")
            if write_count == WARM_UP_WRITE_COUNT:
                pipe.send(None)
            elif pipe.poll():
                break
        pipe.send(durations[WARM_UP_WRITE_COUNT:])
    except (Fault, *CONNECTION_LOST) as error:
        pipe.send(f"a write to space {space!r} failed: {error}")


@contextmanager
def time_writes(service: Service, space: str) -> Iterator[list[float]]:
    """Writes to `space` while the block runs. The list holds each write's seconds once the block has ended."""
    # A spawned child has its own random state, so no write is a repeat of an earlier child's.
    context = multiprocessing.get_context("spawn")
    pipe, child_pipe = context.Pipe()
    process = context.Process(target=write_until_stopped, args=(service.port, service.token, space, child_pipe))
    process.start()
    child_pipe.close()
    durations: list[float] = []
    try:
        error = pipe.recv()
        check(error is None, error)
        yield durations
        if not pipe.poll():
            pipe.send(None)
        result = pipe.recv()
        check(isinstance(result, list), result)
        durations += result
    finally:
        process.kill()
        process.join()


def send_requests(service: Service, requests: list[Request]) -> float:
    """Returns the seconds until their background work has ended."""
    started = time.perf_counter()
    for request in requests:
        status, reply = exchange(service, request.method, request.path, request.payload, **request.query)
        check(status < 300, f"{request.method} {request.path} answered {status}: {reply[:200]!r}")
    service.settle()
    return time.perf_counter() - started


def measure_case(binary: str, case: Case) -> tuple[float, list[float], list[float]]:
    """Returns the seconds of the request, of each write during it, and of each idle write."""
    with Service(binary, "none", settings()) as service:
        write_batches(service, case.make_memories())
        warm_up(service)
        requests = case.make_requests(service)
        with (
            time_writes(service, HEAVY_SPACE) if case.has_concurrent_writes else nullcontext(),
            time_writes(service, PROBE_SPACE) as busy_durations,
        ):
            request_seconds = send_requests(service, requests)
        with time_writes(service, PROBE_SPACE) as idle_durations:
            time.sleep(min(max(request_seconds, MIN_IDLE_SECONDS), MAX_IDLE_SECONDS))
    return request_seconds, busy_durations, idle_durations


def run_case(binary: str, case: Case) -> bool:
    """Prints the case's row, and returns whether it passed."""
    try:
        request_seconds, busy_durations, idle_durations = measure_case(binary, case)
    except (Fault, RuntimeError, *CONNECTION_LOST) as error:
        print(f"{case.name:<38}  FAILED: {error}", flush=True)
        return False
    median = statistics.median(idle_durations)
    ratio = max(busy_durations) / median
    durations = (request_seconds, median, max(idle_durations), max(busy_durations))
    cells = "".join(f"{seconds * 1e3:>13.1f}" for seconds in durations)
    print(f"{case.name:<38}{cells}{ratio:>13.1f}{' FAILED' if ratio > MAX_RATIO else ''}", flush=True)
    return ratio <= MAX_RATIO


def main() -> None:
    parser = arguments(__doc__)
    add_only_option(parser)
    args = parser.parse_args()
    cases = select_cases(CASES, args.only)
    columns = ("request", "idle median", "idle longest", "busy longest", "ratio")
    print(f"{'ms':<38}" + "".join(f"{column:>13}" for column in columns))
    failed_names = []
    for case in cases:
        rng.seed(args.seed)
        if not run_case(args.binary, case):
            failed_names.append(case.name)
    check(not failed_names, f"an error or a ratio above {MAX_RATIO} in: {'; '.join(failed_names)}")


if __name__ == "__main__":
    run(main)
