from typing import Any

import click

from nexturl.cli.options import settings
from streams.worker.configuration import Configuration


@click.command("worker")
@settings(**Configuration.__annotations__)
def command(**groups: Any) -> None:
    """Turn raw log lines on Kafka into predictions. Start more workers to share the partitions.

    The same as `faust -A streams.app worker`, with flags. It runs until SIGTERM or Ctrl-C.
    """
    from streams.app import create_app

    create_app(Configuration(**groups)).Worker().execute_from_commandline()
