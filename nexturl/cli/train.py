"""`nexturl train`"""

from pathlib import Path

import click

from nexturl.cli.options import settings
from nexturl.logs.reader import LogReader
from nexturl.settings.engine import DeviceSettings, TrainingSettings
from nexturl.settings.logs import LogSettings
from training import require_torch


@click.command("train")
@click.argument("paths", metavar="LOG...", nargs=-1, required=True)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The model directory to make.")
@settings(training=TrainingSettings, hardware=DeviceSettings, logs=LogSettings)
def command(
    paths: tuple[str, ...], out: Path, training: TrainingSettings, hardware: DeviceSettings, logs: LogSettings
) -> None:
    """Train a model on logs.

    LOG is a plain or compressed file, or `-`. The directory appears whole or not at all, and takes the
    place of any model that is there.
    """
    require_torch()
    from training.job import train

    reader = LogReader(paths, logs)
    train(reader, out, training, hardware.device)
    reader.report()
