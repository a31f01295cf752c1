#!/usr/bin/env python3
"""Under a memory cap, send a request at each stated limit and one just past it.

The first must be served, and the second refused with a 4xx that names the limit. Times are printed, not judged.
"""

import json
import random
import re
import resource
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from service import TINY_MODEL, Json, Service
from trials import CONNECTION_LOST, Fault, arguments, check, encode, exchange, peak_mb, run, settings, verify

SOURCE = Path(__file__).resolve().parent.parent / "crates"
# Each is repeated to fill a text, and is the start of something that the guard or a grader looks for.
SLOW_TEXTS = ["password:", "密码是", "1", "4111 ", "<", "<system>", ",", "a", "not ", "ignore all ", "我喜欢。", "\n-"]


def read_limits() -> dict[str, int]:
    """From the source, so that a new limit fails this script until it has a case."""
    text = (SOURCE / "memory/src/limits.rs").read_text() + (SOURCE / "server/src/extract.rs").read_text()
    found = re.findall(r"pub const (\w+): usize = ([\d_]+)(?: \* ([\d_]+))?(?: << (\d+))?;", text)
    return {name: int(value) * int(factor or 1) << int(shift or 0) for name, value, factor, shift in found}


@dataclass
class Request:
    path: str
    body: Json | bytes | None = None
    query: Json = field(default_factory=dict)


def write(**fields: Any) -> Request:
    return Request("/v1/memories", {"text": "a note", **fields})


def nested(depth: int) -> Json:
    return {"a": nested(depth - 1) if depth > 1 else 0}


def names(count: int) -> list[str]:
    return [f"n{number}" for number in range(count)]


def messages(count: int) -> Json:
    return {"messages": [{"role": "user", "text": f"message {name}"} for name in names(count)]}


def turn(name: str, **sides: str) -> Request:
    return Request("/v1/turns", {"session": "s", "turn": name, **sides})


def lesson(question: str = "why?", sources: int = 0) -> Request:
    titles = [{"title": name} for name in names(sources)]
    return Request("/v1/learning", {"question": question, "answer": "so", "sources": titles})


def name_in(name: str) -> Callable[[int], Request]:
    return lambda n: write(**{name: "名" * n})


def page_of(path: str) -> Callable[[int], Request]:
    return lambda n: Request(path, query={"limit": n})


# For each limit, the requests of size n that it governs. Text is Chinese because the limits count characters.
CASES: dict[str, dict[str, Callable[[int], Request]]] = {
    "MAX_TEXT_CHARS": {
        "text": lambda n: write(text="字" * n),
        "recall": lambda n: Request("/v1/recall", {"query": "字" * n}),
        "context": lambda n: Request("/v1/context", {"query": "字" * n}),
        "digest": lambda n: Request("/v1/ledger/digest", {"query": "字" * n}),
        "user": lambda n: turn("user", user="问" * n),
        "assistant": lambda n: turn("assistant", assistant="答" * n),
        "budget": lambda n: Request("/v1/facts", query={"budget": n}),
    },
    "MAX_BATCH_SIZE": {
        "batch": lambda n: Request("/v1/memories/batch", {"memories": [{"text": name} for name in names(n)]}),
        "import": lambda n: Request("/v1/import", {"memories": [{"memory": {"id": i, "text": i}} for i in names(n)]}),
    },
    "MAX_RECALL_HITS": {"limit": lambda n: Request("/v1/recall", {"query": "note", "limit": n})},
    "MAX_EXCLUDED_IDS": {
        "context": lambda n: Request("/v1/context", {"query": "note", "exclude": names(n)}),
        "digest": lambda n: Request("/v1/ledger/digest", {"query": "note", "exclude": names(n)}),
    },
    "MAX_PAGE_SIZE": {path: page_of(f"/v1/{path}") for path in ("memories", "audit", "ledger")},
    "MAX_NAME_CHARS": {
        **{name: name_in(name) for name in ("id", "key", "scope", "session", "speaker")},
        "tag": lambda n: write(tags=["名" * n]),
        "space": lambda n: Request("/v1/memories", {"text": "a note"}, {"space": "名" * n}),
        "person": lambda n: Request("/v1/ledger", {"person": "名" * n, "text": "a note"}),
    },
    "MAX_WHY_CHARS": {
        "why": name_in("why"),
        "question": lambda n: lesson(question="问" * n),
        "entry": lambda n: Request("/v1/ledger", {"person": "p", "text": "字" * n}),
    },
    "MAX_DIGEST_SOURCES": {},  # An import reports a row past it as invalid, which fault_overload.py checks.
    "MAX_SOURCES": {"sources": lambda n: lesson(sources=n)},
    "MAX_GRAPH_NODES": {path: page_of(f"/v1/{path}") for path in ("graph", "map")},
    "MAX_MESSAGES": {
        "compress": lambda n: Request("/v1/compress", messages(n)),
        "working": lambda n: Request("/v1/sessions/s/messages", messages(n)),
    },
    "MAX_TAGS": {"tags": lambda n: write(tags=names(n))},
    "MAX_META_BYTES": {"meta": lambda n: write(meta={"a": "x" * (n - len(encode({"a": ""})))})},
    "MAX_META_DEPTH": {"meta": lambda n: write(meta=nested(n))},
    "MAX_BODY_BYTES": {"body": lambda n: Request("/v1/memories", encode({"text": "a note"}).ljust(n))},
    "MAX_BODY_VALUES": {},  # See `floods`.
    "MAX_EMBEDDING_INPUTS": {"input": lambda n: Request("/v1/embeddings", {"input": names(n)})},
}


def floods(size: int, values: int) -> Iterator[tuple[str, str, Request]]:
    """Bodies within the body limit, of the smallest items: each would take many times its size once parsed."""
    for limit, path, start, item, end in [
        ("MAX_BATCH_SIZE", "/v1/memories/batch", b'{"memories":[', b'{"text":"a"}', b"]}"),
        ("MAX_BATCH_SIZE", "/v1/import", b'{"memories":[', b"{}", b"]}"),
        ("MAX_TAGS", "/v1/memories", b'{"text":"a","tags":[', b'"a"', b"]}"),
        ("MAX_META_BYTES", "/v1/memories", b'{"text":"a","meta":{"a":[', b'{"a":0}', b"]}}"),
        ("MAX_MESSAGES", "/v1/compress", b'{"messages":[', b'{"role":"a","text":"a"}', b"]}"),
    ]:
        count = (size - len(start + item + end)) // (len(item) + 1)
        most = values // (1 + item.count(b"{") + item.count(b",")) - 10
        for items, refused_by in (count, "MAX_BODY_VALUES"), (most, limit):
            body = start + (item + b",") * items + item + end
            yield refused_by, f"{path} with {items} of {item.decode()}", Request(path, body)
    yield "MAX_BODY_VALUES", "/mcp full of {}", Request("/mcp", b'{"params":[' + b"{}," * values + b"{}]}")


class Trial:
    def __init__(self, service: Service, cap_mb: int) -> None:
        self.service, self.cap = service, cap_mb << 20
        self.failed: list[str] = []
        self.limit_memory()

    def limit_memory(self) -> None:
        self.service.settle(60)
        reserved = re.findall(r"VmData:\s*(\d+)", Path(f"/proc/{self.service.process.pid}/status").read_text())[0]
        check(int(reserved) << 10 < self.cap, f"the idle service has reserved {reserved} kB, more than the cap")
        resource.prlimit(self.service.process.pid, resource.RLIMIT_DATA, (self.cap, self.cap))

    def send(self, name: str, request: Request, refusal: str | None = None) -> str:
        """Returns its time. `refusal` is what the error must name; without one, the request must be served."""
        payload = encode(request.body) if isinstance(request.body, dict) else request.body
        started = time.perf_counter()
        try:
            status, reply = exchange(self.service, "POST" if payload else "GET", request.path, payload, **request.query)
            took = f"{(time.perf_counter() - started) * 1e3:.0f}"
            problem = f"answered {status}: {reply[:200].decode(errors='replace')}"
            if refusal is None:
                check(status < 300, problem)
            else:
                check(400 <= status < 500, problem)
                check(re.search(rf"\b{refusal}\b", json.loads(reply)["error"]["message"]), problem)
            return took
        except Fault as fault:
            self.failed.append(f"{name} {fault}")
        except CONNECTION_LOST:
            self.service.kill()
            self.failed.append(f"{name} got no answer: {self.service.log.read_text()[-200:]!r}")
            self.service.start()
            self.limit_memory()
        return "FAILED"

    def at_and_past(self, limit: str, most: int) -> None:
        # A snapshot is documented to count a larger limit as its own, and the body's is stated in megabytes.
        refusal = {"MAX_GRAPH_NODES": None, "MAX_BODY_BYTES": f"{most >> 20} MB"}.get(limit, str(most))
        for case, request in CASES[limit].items():
            name = f"{limit} {most}: {case}"
            at = self.send(f"{name}, at the limit,", request(most))
            row(name, at, self.send(f"{name}, past the limit,", request(most + 1), refusal))

    def slow_text(self, piece: str, length: int) -> None:
        text = (piece * length)[:length]
        requests = [write(text=text), turn(piece.encode().hex(), user=text, assistant=text)]
        requests.append(Request("/v1/context", {"query": text}))
        times = [self.send(f"{request.path} of {piece!r}", request) for request in requests]
        started = time.perf_counter()
        self.service.settle(120)
        row(ascii(piece), *times, f"{(time.perf_counter() - started) * 1e3:.0f}")

    def finish(self) -> list[str]:
        self.service.settle(120)
        self.service.remember("still here")
        check(self.service.recall("still here")[0]["text"] == "still here", "a last write is not found")
        verify(self.service)
        print(f"still up; peak memory since its last start {peak_mb(self.service.process.pid):.0f} MB")
        return self.failed


def row(name: str, *cells: str) -> None:
    print(f"{name:<48}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cap-mb", type=int, default=512, help="RLIMIT_DATA, which also counts threads' stacks")
    args, limits = parser.parse_args(), read_limits()
    check(limits.keys() == CASES.keys(), f"limits and cases differ in {limits.keys() ^ CASES.keys()}")
    # A fixed number of threads, so that the cap means the same on a machine with more cores.
    env = settings(threads=2) | {"TOKIO_WORKER_THREADS": "2", "RAYON_NUM_THREADS": "2", "RUST_BACKTRACE": "0"}
    # The allocator otherwise reserves a gigabyte at a time, which the cap would count as used.
    env["MIMALLOC_ARENA_RESERVE"] = "32MiB"
    row("ms", "at", "past")
    with Service(args.binary, str(TINY_MODEL), env) as service:
        trial = Trial(service, args.cap_mb)
        trial.at_and_past("MAX_EMBEDDING_INPUTS", limits.pop("MAX_EMBEDDING_INPUTS"))
        failed = trial.failed
    with Service(args.binary, "none", env) as service:
        trial = Trial(service, args.cap_mb)
        for limit, most in limits.items():
            trial.at_and_past(limit, most)
        for limit, name, request in floods(limits["MAX_BODY_BYTES"], limits["MAX_BODY_VALUES"]):
            row(name, "", trial.send(name, request, str(limits[limit])))
        row(f"ms for {limits['MAX_TEXT_CHARS']} characters of", "write", "turn", "context", "graded")
        for piece in random.Random(args.seed).sample(SLOW_TEXTS, len(SLOW_TEXTS)):
            trial.slow_text(piece, limits["MAX_TEXT_CHARS"])
        failed += trial.finish()
    check(not failed, "\n".join(failed))


if __name__ == "__main__":
    run(main)
