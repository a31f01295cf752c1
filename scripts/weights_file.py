"""Read and write ranking.toml."""

import tomllib
from pathlib import Path

Table = dict[str, float]
Weights = dict[str, Table]

BUILT_IN = Path(__file__).resolve().parent.parent / "crates/memory/ranking.toml"
HEADER = "# Weights of the signals that docs/ranking.md explains. scripts/fit_ranking.py and fit_gate.py write them.\n"


def read(path: Path) -> Weights:
    return tomllib.loads(path.read_text(encoding="utf-8-sig"))


def write(path: Path, weights: Weights) -> None:
    tables = (
        f"\n[{name}]\n" + "".join(f"{signal} = {weight:.2f}\n" for signal, weight in table.items())
        for name, table in weights.items()
    )
    path.write_text(HEADER + "".join(tables), encoding="utf-8")
