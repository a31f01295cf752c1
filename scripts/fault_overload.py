#!/usr/bin/env python3
"""Under a memory cap, send requests that are within the stated limits but large, concurrent or stalled.

Each must be served, or refused with a 4xx or 503 JSON error. After each case the service must still be up, accept a
write and verify. The cap also holds while the store opens. Times are printed, not judged. Linux only.
"""

import http.client
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from overload_clients import (
    check_refusal,
    discard_body,
    peek_status,
    read_reply_head,
    send_concurrently,
    send_head,
)
from service import Json, Service
from trials import (
    CONNECTION_LOST,
    Fault,
    arguments,
    ask,
    check,
    check_found,
    exported,
    peak_mb,
    run,
    sentence,
    settings,
    stop,
    verify,
)
from workloads import (
    CHINESE_QUERY,
    COMMON_WORD,
    MAX_BATCH_SIZE,
    MAX_TEXT_CHARS,
    add_only_option,
    make_largest_batch,
    make_long_chinese_notes,
    make_notes,
    make_object_meta,
    make_repeated_log,
    make_short_line_messages,
    rng,
    select_cases,
    write_batches,
    write_each,
)

MAX_REQUESTS_UNDER_WAY = 128
READ_CLIENT_COUNT = 100
EXPORT_CLIENT_COUNT = 700
MAX_THREAD_COUNT = 200
# The service drops an export's reader after 60 seconds.
STALL_SECONDS = 75
CASE_ERRORS = (Fault, RuntimeError, subprocess.TimeoutExpired, *CONNECTION_LOST)

# The `bool` is `--slow`. A step may return the statuses that it got, to be printed.
Step = Callable[[Service, bool], Counter[int] | None]


@dataclass(frozen=True)
class Case:
    name: str
    operation: Step
    # Consecutive cases with the same set-up share a service.
    set_up: Step | None = None


def store_large_meta(service: Service, _: bool) -> None:
    write_each(service, make_notes(300, meta=make_object_meta()))


def store_long_texts(service: Service, _: bool) -> None:
    write_batches(service, make_long_chinese_notes(200))


def store_large_memories(service: Service, is_slow: bool) -> None:
    """Notes by one speaker, versions of one key, and ledger entries. 100 replies of all the notes exceed the cap."""
    count, meta = 200 if is_slow else 40, make_object_meta()
    write_batches(service, make_notes(count, MAX_TEXT_CHARS, meta=meta, speaker="Ada", session="s", kind="episodic"))
    versions = make_notes(count // 2, MAX_TEXT_CHARS, meta=meta, key="report")
    write_batches(service, [version | {"id": f"v{index}"} for index, version in enumerate(versions)])
    for _ in range(count // 2):
        ask(service, "POST", "/v1/ledger", {"person": "Ada", "text": sentence(rng, 300), "meta": meta})


def send_once(target: str, make_body: Callable[[], Json] | None = None) -> Step:
    return lambda service, _: send_concurrently(service, 1, target, make_body() if make_body else None)


def send_reads(target: str, body: Json | None = None) -> Step:
    return lambda service, _: check_admitted(send_concurrently(service, READ_CLIENT_COUNT, target, body))


def check_admitted(statuses: Counter[int]) -> Counter[int]:
    check(200 in statuses and statuses.keys() <= {200, 503}, f"expected 200, and otherwise only 503; got {statuses}")
    return statuses


def restart_service(service: Service, _: bool) -> None:
    expected_count = service.call("GET", "/v1/status")["memories"]
    stop(service)
    service.start()
    service.settle(600)
    count = service.call("GET", "/v1/status")["memories"]
    check(count == expected_count, f"expected {expected_count} memories after the restart, got {count}")


def repeat_large_memory(service: Service, _: bool) -> Counter[int]:
    service.remember("a", meta=make_object_meta())
    return send_concurrently(service, 1, "/v1/memories/batch", {"memories": [{"text": "a"}] * MAX_BATCH_SIZE})


def upload_concurrently(service: Service, _: bool) -> Counter[int]:
    return check_admitted(send_concurrently(service, 14, "/v1/memories/batch",
                                            {"memories": make_notes(165, MAX_TEXT_CHARS)}))


def import_past_limits(service: Service, _: bool) -> None:
    rows: dict[str, Json] = {
        "entry.name": {"entry": {"person": "p", "name": "n" * 3_000_000, "kind": "fact", "status": "active"}},
        "derived_from": {"derived_from": [f"m{index}" for index in range(400_000)]},
        "lesson.confidence": {"lesson": {"question": "why?", "sources": [], "confidence": 7}},
    }
    accepted_fields = []
    for field, row in rows.items():
        body = {"memories": [{"memory": {"id": field, "text": sentence(rng)}, **row}]}
        if "invalid" not in json.loads(ask(service, "POST", "/v1/import", body))["arrivals"][0]:
            accepted_fields.append(field)
    check(not accepted_fields, f"import did not report these as invalid: {accepted_fields}")


def hold_requests_open(service: Service, _: bool) -> Counter[int]:
    headers = ("Content-Type: application/json", "Content-Length: 100", "Expect: 100-continue")
    with ExitStack() as stack:
        clients = [stack.enter_context(send_head(service, "POST", "/v1/memories", *headers))
                   for _ in range(MAX_REQUESTS_UNDER_WAY)]
        # 100 Continue shows that a request was admitted and waits for its body.
        statuses = Counter(map(peek_status, clients))
        check(100 in statuses and statuses.keys() <= {100, 503}, f"expected the requests to be held, got {statuses}")
        routes = [("GET", "/v1/status"), ("GET", "/metrics"), ("POST", "/v1/stop")]
        answers = {path: service.send(method, path)[0] for method, path in routes}
    check(set(answers.values()) == {200}, f"expected 200 from each route, got {answers}")
    exit_code = service.process.wait(600)
    check(exit_code == 0, f"expected exit code 0 after /v1/stop, got {exit_code}")
    service.start()
    return statuses


def count_sockets(pid: int) -> int:
    socket_count = 0
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            socket_count += os.readlink(descriptor).startswith("socket:")
    return socket_count


def stall_exports(service: Service, is_slow: bool) -> Counter[int]:
    # The export must exceed the kernel's send buffer, which grows to 4 MB by default.
    memory_count, pid = 100, service.process.pid
    write_batches(service, make_notes(memory_count, meta={"padding": "x " * 30_000}))
    idle_socket_count = count_sockets(pid)
    statuses: Counter[int] = Counter()
    stalled_clients = []
    with ExitStack() as stack:
        clients = [stack.enter_context(send_head(service, "GET", "/v1/export")) for _ in range(EXPORT_CLIENT_COUNT)]
        for client in clients:
            status = peek_status(client)
            statuses[status] += 1
            if status == 200:
                stalled_clients.append(client)
            else:
                check_refusal(status, read_reply_head(client).read())
                client.close()
            thread_count = len(os.listdir(f"/proc/{pid}/task"))
            check(thread_count < MAX_THREAD_COUNT, f"expected under {MAX_THREAD_COUNT} threads, got {thread_count}")
        check_admitted(statuses)
        if is_slow:
            time.sleep(STALL_SECONDS)
            # Counted in the service, because a read by the client would end the stall.
            open_count = count_sockets(pid) - idle_socket_count
            check(open_count <= 0, f"{open_count} stalled connections are open after {STALL_SECONDS} seconds")
            with suppress(http.client.IncompleteRead, ConnectionResetError):
                discard_body(read_reply_head(stalled_clients[0]))
                raise Fault("a stalled export ended as if it were complete")
            count = len(exported(service))
            check(count == memory_count, f"expected {memory_count} memories in a new export, got {count}")
    return statuses


CASES = [
    Case("list page of large meta", send_once("/v1/memories?limit=1000"), store_large_meta),
    Case("restart with large meta", restart_service, store_large_meta),
    Case("batch of repeats with large meta", repeat_large_memory),
    Case("compress of short lines", send_once("/v1/compress", lambda: make_short_line_messages(150))),
    Case("compress of a repeated log", send_once("/v1/compress", lambda: make_repeated_log(30))),
    Case("concurrent uploads of 16 MB", upload_concurrently),
    Case("context over long texts", send_once("/v1/context", lambda: {"query": CHINESE_QUERY}), store_long_texts),
    Case("filtered delete of long texts",
         send_once("/v1/memories/delete", lambda: {"filter": {"tags": ["bulk"]}, "confirm": True}), store_long_texts),
    Case("import past the limits", import_past_limits),
    Case("status, metrics and stop under load", hold_requests_open),
    Case("stalled exports", stall_exports),
    Case("batch of 16 MB, Chinese", send_once("/v1/memories/batch", lambda: make_largest_batch("Chinese"))),
    Case("batch of 16 MB, English", send_once("/v1/memories/batch", lambda: make_largest_batch("English"))),
    Case("concurrent list pages", send_reads("/v1/memories?limit=1000"), store_large_memories),
    Case("concurrent recalls", send_reads("/v1/recall", {"query": COMMON_WORD, "limit": 200}), store_large_memories),
    Case("concurrent histories", send_reads("/v1/memories/v0/history"), store_large_memories),
    Case("concurrent profiles", send_reads("/v1/people/Ada"), store_large_memories),
    Case("concurrent graphs", send_reads("/v1/graph?limit=5000"), store_large_memories),
    Case("concurrent maps", send_reads("/v1/map?limit=5000"), store_large_memories),
]


def write_launcher(directory: Path, binary: str, cap_mb: int) -> str:
    """Returns a program that sets RLIMIT_DATA and then executes `binary`, so that the cap holds from its start."""
    launcher = directory / "jiyi"
    launcher.write_text(f'#!/bin/sh\nulimit -c 0 && ulimit -d {cap_mb << 10} && exec {shlex.quote(binary)} "$@"\n')
    launcher.chmod(0o700)
    return str(launcher)


def check_health(service: Service) -> None:
    # The requests of clients that have just disconnected may still count toward the request limit.
    text, deadline = sentence(rng), time.monotonic() + 120
    while (status := service.send("POST", "/v1/memories", {"text": text}, space="last")[0]) == 503:
        check(time.monotonic() < deadline, "a last write is still refused with 503 after 120 seconds")
        time.sleep(0.1)
    check(status < 300, f"a last write answered {status}")
    service.settle(600)
    check_found(service, [text], "keywords", "last")
    verify(service)


def describe_failure(service: Service, error: Exception) -> str:
    # An aborting process closes its connections just before it can be waited for.
    with suppress(subprocess.TimeoutExpired):
        exit_code = service.process.wait(1)
        return f"the service ended with code {exit_code} ({type(error).__name__}): {service.log.read_text()[-120:]!r}"
    return f"{type(error).__name__}: {error}"


def run_cases(launcher: str, cases: list[Case], seed: int, is_slow: bool) -> list[str]:
    """Prints a row for each case, and returns the names of those that failed."""
    # As in fault_limits.py: fixed thread counts and small arenas, so that the cap means the same on any machine.
    env = settings(threads=2) | {"TOKIO_WORKER_THREADS": "2", "RAYON_NUM_THREADS": "2", "RUST_BACKTRACE": "0"}
    env["MIMALLOC_ARENA_RESERVE"] = "32MiB"
    failed_names = []
    reusable_set_up = None
    with ExitStack() as stack:
        for case in cases:
            started = time.perf_counter()
            needs_service = case.set_up is None or case.set_up is not reusable_set_up
            if needs_service:
                stack.close()
                service = stack.enter_context(Service(launcher, "none", env))
            try:
                rng.seed(seed)
                if needs_service and case.set_up:
                    case.set_up(service, is_slow)
                    service.settle(600)
                Path(f"/proc/{service.process.pid}/clear_refs").write_text("5")
                statuses = case.operation(service, is_slow) or Counter()
                check_health(service)
                counts = ", ".join(f"{count} x {status}" for status, count in sorted(statuses.items()))
                result, reusable_set_up = f"{peak_mb(service.process.pid):>9.0f}  {counts}", case.set_up
            except CASE_ERRORS as error:
                failed_names.append(case.name)
                result, reusable_set_up = f"  FAILED: {describe_failure(service, error)}", None
            print(f"{case.name:<38}{time.perf_counter() - started:>8.1f}{result}", flush=True)
    return failed_names


def main() -> None:
    parser = arguments(__doc__)
    add_only_option(parser)
    parser.add_argument("--cap-mb", type=int, default=512, help="RLIMIT_DATA, which also counts threads' stacks")
    parser.add_argument("--slow", action="store_true",
                        help="wait for stalled exports to time out, and read five times as many large memories")
    args = parser.parse_args()
    cases = select_cases(CASES, args.only)
    print(f"{'case':<38}{'seconds':>8}{'peak MB':>9}  statuses")
    with tempfile.TemporaryDirectory() as directory:
        launcher = write_launcher(Path(directory), args.binary, args.cap_mb)
        failed_names = run_cases(launcher, cases, args.seed, args.slow)
    check(not failed_names, "; ".join(failed_names))


if __name__ == "__main__":
    run(main)
