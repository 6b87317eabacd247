"""Misses that warming saves on the public logs, by the reference scorer, beside warming popular pages."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import LOGS, shared
from benchmarks.models import trained
from benchmarks.tables import markdown_table
from nexturl.settings.warmer import PolicySettings

DEFAULTS = PolicySettings.model_construct()
RUNS = (0.25, 1), (0.25, DEFAULTS.min_visitors), (DEFAULTS.budget, DEFAULTS.min_visitors)
HEADER = "Log", "`--budget`", "`--min-visitors`", "Extra origin requests", "Misses saved", "By popular pages"


def python(*arguments: object, to: Path) -> Path:
    with to.open("wb") as output:
        subprocess.run([sys.executable, *map(str, arguments)], stdout=output, check=True)
    return to


def rows(name: str, log: str, place: Path) -> Iterator[list[object]]:
    train, test = shared(f"data/{log}.train.log.xz"), shared(f"data/{log}.test.log.xz")
    predictions = python("-m", "nexturl", "predict", "--model", trained(log), test, to=place / "predictions")
    for budget, visitors in RUNS:
        policy = "--budget", budget, "--lifetime", 300, "--min-visitors", visitors
        fetches = python(
            "-m", "nexturl", "warm", "--dry-run", "--from", predictions, *policy, to=place / "plan"
        )
        scores = python(shared("yardstick/payoff.py"), train, test, fetches, to=place / "scores")
        figures = json.loads(scores.read_text())
        shares = (f"{figures[key]:.1%}" for key in ("origin_growth", "misses_saved", "popular_saves"))
        yield [name, budget, visitors, *shares]


def main() -> None:
    with TemporaryDirectory() as place:
        print(markdown_table(HEADER, [row for log in LOGS.items() for row in rows(*log, Path(place))]))


if __name__ == "__main__":
    main()
