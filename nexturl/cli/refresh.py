"""`nexturl refresh`"""

import signal

import click

from nexturl.cli.options import settings
from nexturl.settings.engine import ModelSettings
from nexturl.settings.kafka import KafkaSettings
from nexturl.settings.monitoring import MonitoringSettings
from nexturl.settings.refresh import RefreshSettings


@click.command()
@settings(model=ModelSettings, refresh=RefreshSettings, kafka=KafkaSettings, monitoring=MonitoringSettings)
def command(
    model: ModelSettings, refresh: RefreshSettings, kafka: KafkaSettings, monitoring: MonitoringSettings
) -> None:
    """Learn from all users together, and publish generations to the workers.

    Run one for each deployment, with the workers' --model. It needs no disk: it resumes from the last
    generation that it published.
    """
    from nexturl.monitoring.refresh import METRICS, PORT
    from nexturl.monitoring.server import serve
    from streams.refresh.job import RefreshJob

    job = RefreshJob(kafka, refresh, model.model)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: job.stop())
    with serve(METRICS, monitoring, PORT, live=job.is_live, ready=job.is_ready):
        job.run()
