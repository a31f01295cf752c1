#!/usr/bin/env python3
"""Refit the ranker's weights on labelled folders, and cross-validate them across spaces.

The binary computes every signal, and this script reads them from `explain`. The seed weights are fitted first,
since they decide the values of the support signals.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
import weights_file
from numpy.typing import NDArray
from retrieval_sets import all_spaces, pad
from scipy.optimize import minimize
from service import TEST_MODEL, Json, Service
from weights_file import Table, Weights

Array = NDArray[np.float32]
Loss = Callable[[Array, "Signals"], tuple[float, Array]]

K, CANDIDATES, FOLDS = 10, 150, 5
TINY_SPACE, MOST_SPACES = 20, 500
ABSENT = -1e4
SEED_TEMPERATURE = 1.4  # above 1, so that lesser matches still lend support
# Labelled sets hardly ask for these, so a fit alone would leave the behaviour to chance.
FIXED = {"order": 12.0, "current": 4.0}


@dataclass
class Question:
    set_name: str
    space: str
    fold: int
    query: Json


@dataclass
class Signals:
    names: list[str]
    values: Array  # question, candidate, signal
    absent: Array  # ABSENT where a question has fewer candidates
    rows: NDArray[np.intp]  # of each relevant candidate
    columns: NDArray[np.intp]
    shares: Array  # what finding each one is worth


def load(service: Service, folders: list[Path]) -> list[Question]:
    questions = []
    for folder in folders:
        spaces = list(all_spaces(folder).items())
        for nth, (name, space) in enumerate(spaces[:: -(-len(spaces) // MOST_SPACES)]):
            if len(space.memories) < TINY_SPACE:
                pad(space, nth)
            service.load(space.memories, f"{folder.name}/{name}")
            questions += [Question(folder.name, f"{folder.name}/{name}", nth % FOLDS, q) for q in space.queries]
    return questions


def use(service: Service, weights: Weights) -> None:
    path = service.data / "weights.toml"
    weights_file.write(path, weights)
    service.kill()
    service.env["JIYI_WEIGHTS"] = str(path)
    service.start()
    service.settle()


def ask(service: Service, question: Question, **fields: object) -> list[Json]:
    hits: list[Json] = service.recall(question.query["query"], question.space, at=question.query["at"], **fields)
    return hits


def collect(service: Service, questions: list[Question]) -> Signals:
    sizes = Counter(question.set_name for question in questions)
    names: list[str] = []
    tables, relevant = [], []
    for row, question in enumerate(questions):
        hits, wanted = ask(service, question, limit=CANDIDATES, explain=True), set(question.query["relevant"])
        names = [signal["name"] for signal in hits[0]["explain"]["signals"]] if hits else names
        tables.append(np.array([[part["value"] for part in hit["explain"]["signals"]] for hit in hits], np.float32))
        # A larger set counts for more, but not in proportion.
        share = sizes[question.set_name] ** -0.7 / len(wanted)
        relevant += [(row, column, share) for column, hit in enumerate(hits) if hit["id"] in wanted]
    values = np.zeros((len(questions), CANDIDATES, len(names)), np.float32)
    absent = np.full(values.shape[:2], ABSENT, np.float32)
    for row, table in enumerate(tables):
        values[row, : len(table)], absent[row, : len(table)] = table.reshape(-1, len(names)), 0
    rows, columns, shares = map(np.array, zip(*relevant, strict=True))
    return Signals(names, values, absent, rows, columns, (shares / shares.sum()).astype(np.float32))


def odds_loss(scores: Array, data: Signals) -> tuple[float, Array]:
    """Each relevant memory against all irrelevant ones. It makes scores log-odds, as seeds need."""
    others = scores.copy()
    others[data.rows, data.columns] = ABSENT
    total = np.logaddexp.reduce(others, axis=1)
    gaps = total[data.rows] - scores[data.rows, data.columns]
    pulls = data.shares * (1 + np.tanh(gaps / 2)) / 2
    gradient = np.exp(others - total[:, None]) * np.bincount(data.rows, pulls, len(scores))[:, None]
    gradient[data.rows, data.columns] = -pulls
    return float(np.logaddexp(0, gaps) @ data.shares), gradient


def rank_loss(scores: Array, data: Signals) -> tuple[float, Array]:
    """A smooth count of misses in the top K, and a little for each step from the very top."""
    above = np.tanh(scores[data.rows] - scores[data.rows, data.columns][:, None])
    ranks = (above.sum(1) + above.shape[1] + 1) / 2
    squares = (ranks / K) ** 2
    slopes = (2 * squares / (1 + squares) ** 2 + 0.15) / ranks * data.shares
    pushes = (1 - above**2) * slopes[:, None] / 2
    starts = np.flatnonzero(np.diff(data.rows, prepend=-1))
    gradient = np.zeros_like(scores)
    gradient[data.rows[starts]] = np.add.reduceat(pushes, starts)
    gradient[data.rows, data.columns] -= pushes.sum(1)
    return float((squares / (1 + squares) + 0.15 * np.log(ranks)) @ data.shares), gradient


def fit(data: Signals, names: list[str], loss: Loss) -> Table:
    values = np.ascontiguousarray(data.values[:, :, [data.names.index(name) for name in names]])

    def objective(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        value, gradient = loss(values @ weights.astype(np.float32) + data.absent, data)
        slope = gradient.astype(np.float32).ravel() @ values.reshape(-1, len(names))
        return value + 1e-4 * float(weights @ weights) / 2, slope + 1e-4 * weights

    bounds = [(FIXED.get(name, 0), FIXED.get(name)) for name in names]
    found = minimize(objective, np.full(len(names), 0.3), jac=True, method="L-BFGS-B", bounds=bounds)
    return dict(zip(names, map(float, found.x), strict=True))


def refit(service: Service, questions: list[Question], start: Weights) -> Weights:
    """Leaves the service running with the result."""
    use(service, start)
    seed = fit(collect(service, questions), list(start["seed"]), odds_loss)
    weights = {**start, "seed": {name: weight / SEED_TEMPERATURE for name, weight in seed.items()}}
    use(service, weights)
    data = collect(service, questions)
    weights["relevance"] = fit(data, data.names, rank_loss)
    use(service, weights)
    return weights


def score(service: Service, questions: list[Question], recalls: dict[str, list[float]]) -> None:
    for question in questions:
        wanted = set(question.query["relevant"])
        found = wanted & {hit["id"] for hit in ask(service, question, limit=K)}
        recalls[question.set_name].append(len(found) / len(wanted))


def report(label: str, recalls: dict[str, list[float]]) -> None:
    print(f"{label:16}", "  ".join(f"{name} {mean(values):.3f}" for name, values in recalls.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default=TEST_MODEL)
    parser.add_argument("--output", type=Path, default=weights_file.BUILT_IN)
    parser.add_argument("--cross-validate", action="store_true", help=f"also fit {FOLDS} times with spaces held out")
    args = parser.parse_args()
    start = weights_file.read(weights_file.BUILT_IN)
    fitted: dict[str, list[float]] = defaultdict(list)
    held_out: dict[str, list[float]] = defaultdict(list)
    with Service(args.binary, args.model) as service:
        questions = load(service, args.folders)
        service.settle()
        weights_file.write(args.output, refit(service, questions, start))
        score(service, questions, fitted)
        report(f"recall@{K}", fitted)
        if args.cross_validate:
            for fold in range(FOLDS):
                refit(service, [question for question in questions if question.fold != fold], start)
                score(service, [question for question in questions if question.fold == fold], held_out)
            report("held-out spaces", held_out)


if __name__ == "__main__":
    main()
