"""Misses that warming saves on the public logs, by the reference scorer, beside warming popular pages."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import LOGS, shared
from benchmarks.models import trained
from benchmarks.programs import nexturl, python
from benchmarks.tables import markdown_table
from nexturl.settings.warmer import PolicySettings

DEFAULTS = PolicySettings.model_construct()
RUNS = (0.25, 1), (0.25, DEFAULTS.min_visitors), (DEFAULTS.budget, DEFAULTS.min_visitors)
HEADER = (
    *("Log", "`--budget`", "`--min-visitors`", "Extra origin requests", "Misses saved"),
    *("Saved by popular pages", "Predictions per CPU second"),
)


def rows(name: str, log: str, place: Path) -> Iterator[list[object]]:
    train, test = shared(f"data/{log}.train.log.xz"), shared(f"data/{log}.test.log.xz")
    predictions, fetches, scores = place / "predictions", place / "fetches", place / "scores"
    nexturl("predict", "--model", trained(log), test, to=predictions)
    count = predictions.read_bytes().count(b"\n")
    for budget, visitors in RUNS:
        policy = "--budget", budget, "--lifetime", 300, "--min-visitors", visitors
        cost = nexturl("warm", "--dry-run", "--from", predictions, *policy, to=fetches)
        python(shared("yardstick/payoff.py"), train, test, fetches, to=scores)
        figures = json.loads(scores.read_text())
        shares = (f"{figures[key]:.1%}" for key in ("origin_growth", "misses_saved", "popular_saves"))
        yield [name, budget, visitors, *shares, f"{round(count / cost.cpu_seconds, -2):,.0f}"]


def main() -> None:
    with TemporaryDirectory() as place:
        print(markdown_table(HEADER, [row for log in LOGS.items() for row in rows(*log, Path(place))]))


if __name__ == "__main__":
    main()
