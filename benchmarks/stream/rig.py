"""What the stream's benchmarks share: a broker, log lines, and the cost of working them off."""

import lzma
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.data import shared
from nexturl.settings.kafka import KafkaSettings
from streams.local import LocalKafka
from streams.topics import prepare_topics
from tests.worker.runs import send_lines

WARM_UP_LINES = 5000


class Rig(NamedTuple):
    broker: LocalKafka
    directory: Path

    def deployment(self):
        """New topics, with the default four partitions, and a directory to go with them."""
        kafka = KafkaSettings(brokers=self.broker.address, topic_prefix=uuid.uuid4().hex, partitions=4)
        prepare_topics(kafka)
        return kafka, self.directory / kafka.topic_prefix


@contextmanager
def rig():
    with tempfile.TemporaryDirectory() as directory, LocalKafka(Path(directory, "kafka")) as broker:
        yield Rig(broker, Path(directory))


def log_lines(name):
    """Those of a log such as `nasa.test`, in which each is a page view."""
    with lzma.open(shared(f"data/{name}.log.xz"), "rt", encoding="latin-1") as log:
        return log.read().splitlines()


def crowded(lines, copies, rename="{}-{}".format):
    """A site that many times as busy: each line again and again, by other users."""
    parts = (line.partition(" ") for line in lines)
    return [f"{rename(client, copy)} {rest}" for client, _, rest in parts for copy in range(copies)]


class Cost(NamedTuple):
    views: int
    cpu_s: float
    wall_s: float

    @property
    def per_cpu_second(self):
        return self.views / self.cpu_s


def cost(kafka, pid, lines, wait_until_done):
    """Put the lines on the raw topic as one backlog, and count all of a process's CPU time until it is done."""
    process = psutil.Process(pid)
    cpu_s, started = sum(process.cpu_times()[:2]), time.monotonic()
    send_lines(kafka, lines)
    wait_until_done()
    return Cost(len(lines), sum(process.cpu_times()[:2]) - cpu_s, time.monotonic() - started)
