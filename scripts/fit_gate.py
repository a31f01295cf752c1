#!/usr/bin/env python3
"""Measure the gate of /v1/context, and with --fit refit its weights first.

Each case is a set of spaces, their labelled questions, and messages that have nothing to do with them: lines of
zh-sentences for Chinese, and the model-labelled unrelated-en.txt for English. Weights are fitted on every other
question and message, and the figures come from the rest.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

import numpy as np
import weights_file
from fit_ranking import use
from numpy.typing import NDArray
from retrieval_sets import DATA, Space, all_spaces, sentences
from scipy.optimize import minimize
from service import TEST_MODEL, Json, Service

E5 = "intfloat/e5-small-v2"
CONSIDERED, LARGE = 24, 10_000
WRONGLY_OPEN = 2.5  # the cost of injecting something unrelated, against missing an answer
# Sharing more never counts against a memory. No set asks "what did I do on Friday?", so that weight is fixed.
BOUNDS = {"characters": (0, None), "shared_characters": (0, None), "only_period": (8, 8)}
FIT, CHECK = slice(0, None, 2), slice(1, None, 2)


@dataclass
class Case:
    name: str
    models: list[str]
    importance: float = 1
    spaces: list[Space] = field(default_factory=list)
    questions: list[tuple[int, Json]] = field(default_factory=list)  # each with its space
    unrelated: list[tuple[int, Json]] = field(default_factory=list)

    def add(self, space: Space, unrelated: list[str]) -> None:
        self.questions += [(len(self.spaces), query) for query in space.queries]
        self.unrelated += [(len(self.spaces), {"query": text, "at": space.queries[0]["at"]}) for text in unrelated]
        self.spaces.append(space)


def cases() -> list[Case]:
    chance = random.Random(0)
    # Far past the lines that pad spaces elsewhere.
    chinese = iter(sentences()[100_000:])
    english = Path(__file__).with_name("unrelated-en.txt").read_text(encoding="utf-8").splitlines()
    zh, en = [TEST_MODEL, "none"], [TEST_MODEL, E5, "none"]
    small, single, large = Case("memdaily", zh, 3), Case("memdaily, one memory", zh), Case("lifebench, 10,000", zh)
    for nth, space in enumerate(all_spaces(DATA / "memdaily").values()):
        small.add(space, [next(chinese) for _ in range(3)])
        if nth % 4 == 0:
            answer = [memory for memory in space.memories if memory["id"] == space.queries[0]["relevant"][0]]
            single.add(Space(answer, space.queries), [next(chinese) for _ in range(3)])
    first, second, *_ = all_spaces(DATA / "lifebench-zh").values()
    filler = [{**memory, "id": f"x{memory['id']}"} for memory in second.memories[: LARGE - len(first.memories)]]
    large.add(Space(first.memories + filler, first.queries), [next(chinese) for _ in range(1000)])
    whole, few = Case("locomo", en), Case("locomo, ten turns", en)
    for space in all_spaces(DATA / "locomo").values():
        whole.add(space, english)
        for query in space.queries[::3]:
            kept = {*query["relevant"], *(memory["id"] for memory in chance.sample(space.memories, 9))}
            # Without their sessions, since these turns are no longer next to each other.
            turns = [{**memory, "session": None} for memory in space.memories if memory["id"] in kept]
            few.add(Space(turns, [query]), chance.sample(english, 4))
    notes = Case("built-in sample", [TEST_MODEL, "none"], 2)
    for name, space in all_spaces(Path(__file__).parent.parent / "crates/cli/sample").items():
        notes.add(space, english if name.startswith("en") else [next(chinese) for _ in range(300)])
    return [small, single, large, whole, few, notes]


def contexts(service: Service, case: Case, messages: list[tuple[int, Json]]) -> Iterator[tuple[Json, set[str]]]:
    """Each reply, with the ids that would be right."""
    for space, message in messages:
        request = {"query": message["query"], "at": message["at"], "peek": True, "explain": True}
        yield service.call("POST", "/v1/context", request, space=f"{case.name}/{space}"), {*message.get("relevant", [])}


def fit(services: dict[str, Service], all_cases: list[Case], names: list[str]) -> weights_file.Table:
    """A question should have a right memory above 0, and an unrelated message none at all."""
    tables, signs, shares = [], [], []
    for case in all_cases:
        for model in case.models:
            for messages, sign, cost in ((case.questions[FIT], 1, 1.0), (case.unrelated[FIT], -1, WRONGLY_OPEN)):
                for reply, wanted in contexts(services[model], case, messages):
                    judged = [one["signals"] for one in reply.get("explain", []) if sign < 0 or one["id"] in wanted]
                    if judged:
                        rows = [[one[name] for name in names] for one in judged]
                        tables.append(np.resize(rows, (CONSIDERED, len(names))))
                        signs.append(sign)
                        shares.append(cost * case.importance / max(len(messages), 100))
    values, sign_of, share_of = np.array(tables), np.array(signs), np.array(shares)

    def loss(weights: NDArray[np.float64]) -> float:
        return float(share_of @ np.logaddexp(0, -sign_of * (values @ weights).max(1)) + 1e-3 * weights @ weights)

    bounds = [BOUNDS.get(name, (None, None)) for name in names]
    found = minimize(loss, np.full(len(names), 0.1), method="L-BFGS-B", bounds=bounds)
    return dict(zip(names, map(float, found.x), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--fit", type=Path, nargs="?", const=weights_file.BUILT_IN, metavar="OUTPUT")
    args = parser.parse_args()
    all_cases = cases()
    with Service(args.binary) as minilm, Service(args.binary, E5) as e5, Service(args.binary, "none") as keywords:
        services = {TEST_MODEL: minilm, E5: e5, "none": keywords}
        for model, service in services.items():
            for case in (case for case in all_cases if model in case.models):
                for nth, space in enumerate(case.spaces):
                    service.load(space.memories, f"{case.name}/{nth}")
            service.settle()
        if args.fit:
            weights = weights_file.read(weights_file.BUILT_IN)
            weights["gate"] = fit(services, all_cases, list(weights["gate"]))
            weights_file.write(args.fit, weights)
            for service in services.values():
                use(service, weights)
        for case in all_cases:
            for model in case.models:
                silent = mean(not reply["ids"] for reply, _ in contexts(services[model], case, case.unrelated[CHECK]))
                replies = list(contexts(services[model], case, case.questions[CHECK]))
                opened = mean(bool(reply["ids"]) for reply, _ in replies)
                right = mean(bool(wanted & {*reply["ids"]}) for reply, wanted in replies)
                print(f"{case.name:22} {model[-12:]:13} silent {silent:.3f}  opened {opened:.3f}  answered {right:.3f}")


if __name__ == "__main__":
    main()
