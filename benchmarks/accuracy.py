"""Accuracy on the public logs by the reference scorer, beside its peers."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import LOGS, shared
from benchmarks.models import trained
from benchmarks.programs import nexturl, python
from benchmarks.tables import markdown_table

FIGURES = "mrr@10", "hit@1", "hit@3", "hit@10", "calibration_error"
VARIANTS = "--method blend", "--no-refresh", "--method fixed", "--method sra", "--method lar"


def rows(log: str, place: Path) -> Iterator[list[str]]:
    train, test = shared(f"data/{log}.train.log.xz"), shared(f"data/{log}.test.log.xz")
    predictions, scores = place / "predictions", place / "scores"
    for flags in VARIANTS:
        nexturl("predict", "--model", trained(log), *flags.split(), test, to=predictions)
        python(shared("yardstick/score.py"), test, predictions, to=scores)
        yield row(f"nexturl `{flags}`", json.loads(scores.read_text()))
    python(shared("yardstick/peers.py"), train, test, to=scores)
    for figures in map(json.loads, scores.read_text().splitlines()):
        if figures["mode"] == "live" or figures["peer"] == "popular":
            yield row(f"{figures['peer']}, {figures['mode']}", figures)


def row(name: str, figures: dict[str, float]) -> list[str]:
    return [name, *(f"{figures[figure]:.3f}" if figure in figures else "" for figure in FIGURES)]


def main() -> None:
    with TemporaryDirectory() as place:
        for name, log in LOGS.items():
            header = name, "MRR@10", "hit@1", "hit@3", "hit@10", "Calibration error"
            print(markdown_table(header, rows(log, Path(place))), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
