"""`nexturl predict`"""

import gc
import sys
from collections.abc import Iterator

import click
import orjson

from nexturl.cli.options import settings
from nexturl.console import note, progress
from nexturl.engine.model import Model
from nexturl.engine.predictions import Predictions
from nexturl.engine.replay import Replay
from nexturl.logs.reader import LogReader
from nexturl.settings.engine import DeviceSettings, ModelSettings, PredictionSettings
from nexturl.settings.logs import LogSettings

_SCORE_DIGITS = 6


@click.command("predict")
@click.argument("paths", metavar="LOG...", nargs=-1, required=True)
@click.option(
    "--refresh/--no-refresh", default=True, help="Go on learning from the log, as the refresh job would."
)
@settings(source=ModelSettings, ranking=PredictionSettings, hardware=DeviceSettings, logs=LogSettings)
def command(
    paths: tuple[str, ...],
    refresh: bool,
    source: ModelSettings,
    ranking: PredictionSettings,
    hardware: DeviceSettings,
    logs: LogSettings,
) -> None:
    """Print the likeliest next URLs after each page view, as JSON lines.

    LOG is a plain or compressed file, or `-`. Users start with no history. Reloads and duplicates get no
    line.
    """
    model = Model.load(source.model, hardware.device) if source.model else None
    replay = Replay(model, method=ranking.method, top_n=ranking.top_n, refresh=refresh)
    if model:
        note(f"The model {model.id} runs on {model.runner.provider}: {model.runner.reason}.")
    else:
        note("No --model is given, so predictions come from the counts of this log alone.")
    reader = LogReader(paths, logs)
    with progress("Predicting") as advance:
        for predictions in replay.feed(reader):
            sys.stdout.buffer.writelines(_lines(predictions))
            sys.stdout.buffer.flush()
            advance(len(predictions))
    reader.report()
    gc.freeze()  # or the interpreter spends a tenth of a short run collecting as it exits


def _lines(batch: Predictions) -> Iterator[bytes]:
    urls, visitors, fetchable = batch.urls, batch.visitors, batch.fetchable
    rounded = batch.scores.astype(float).round(_SCORE_DIGITS).tolist()
    for view, choices, scores in zip(batch.views, batch.choices.tolist(), rounded, strict=True):
        row = {
            "line": view.line,
            "user": view.user,
            "time": view.time,
            "url": view.url,
            "size": view.size,
            "model": batch.model,
            "generation": batch.generation,
            "predictions": [
                {"url": urls[at], "score": score, "visitors": visitors[at], "fetchable": fetchable[at]}
                for at, score in zip(choices, scores, strict=True)
                if at >= 0
            ],
        }
        yield orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
