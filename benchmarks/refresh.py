"""Where the single refresh job tops out, how much memory a backlog takes, and what sampling buys."""

import io
import json
import re
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import fastavro

from benchmarks.data import page_views
from benchmarks.tables import markdown_table
from nexturl.settings.kafka import KafkaSettings
from schemas.framing import DIRECTORY
from schemas.generations import POINTER_KEY
from streams.local import LocalKafka
from streams.reader import TopicReader
from streams.topics import find_topic, prepare_topics
from tests.kafka.refreshing import pointer
from tests.kafka.support import send, send_records
from tests.workers import Worker

PARTITIONS = 10
SAMPLES = (1, 0.3, 0.1)


class Run(NamedTuple):
    cpu_s: float
    peak_mib: float
    generation_mb: float
    publication_s: float


def backlog(broker, name, views, copies):
    """A deployment whose log-record topic holds the views `copies` times over, each by other users."""
    kafka = KafkaSettings(brokers=broker.address, topic_prefix=f"{name}-{copies}", partitions=PARTITIONS)
    prepare_topics(kafka)
    send_records(kafka, (view._replace(user=f"{view.user}{n}") for view in views for n in range(copies)))
    return kafka


def learn(kafka, directory, sample=1):
    """Run `nexturl refresh` from no generation until it has caught up."""
    send(kafka, kafka.topics.generations, [None], POINTER_KEY)
    with Worker(kafka, directory, ("nexturl", "refresh"), refresh_sample=sample) as job:
        while not job.metric("nexturl_refresh_duration_seconds_count") or job.metric(
            "nexturl_refresh_lag_messages"
        ):
            time.sleep(0.5)  # more often would cost the job CPU
        cpu_s = job.metric("process_cpu_seconds_total")
        peak_kib = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{job.process.pid}/status").read_text())[1]
        total_s, count = (job.metric(f"nexturl_refresh_duration_seconds_{of}") for of in ("sum", "count"))
        job.stop()
    return Run(cpu_s, int(peak_kib) / 1024, pointer(kafka).size / 1e6, total_s / count)


def count_transitions(kafka):
    """The peer: the least that a job of this kind can do. Returns its CPU seconds."""
    schema = fastavro.parse_schema(json.loads((DIRECTORY / "log_record.avsc").read_text()))
    last_urls, transitions, started = {}, Counter(), time.process_time()
    with TopicReader(kafka, find_topic(kafka, kafka.topics.records)) as reader:
        for message in reader.to_end():
            record = fastavro.schemaless_reader(io.BytesIO(message.value()[10:]), schema)
            transitions[last_urls.get(record["user"]), record["url"]] += 1
            last_urls[record["user"]] = record["url"]
    return time.process_time() - started


def main():
    nasa, boston = page_views("nasa.train"), page_views("bu.train")
    rows = []
    with tempfile.TemporaryDirectory() as name, LocalKafka(Path(name, "kafka")) as broker:
        # Twice, since the first run may have to compile the kernels.
        start = backlog(broker, "start", nasa[:100], 1)
        start_up = [learn(start, name) for _ in range(2)][-1]
        for log, views, copies, samples in (
            ("NASA", nasa, 20, SAMPLES[:1]),
            ("Boston", boston, 2, SAMPLES[:1]),
            ("Boston", boston, 20, SAMPLES),
        ):
            kafka, records = backlog(broker, log, views, copies), len(views) * copies
            facts = f"{log} x {copies}", f"{records:,}", f"{len({view.user for view in views}) * copies:,}"
            for sample in samples:
                run = learn(kafka, name, sample)
                rate = records / (run.cpu_s - start_up.cpu_s)
                sizes = f"{run.peak_mib:.0f}", f"{run.generation_mb:.1f}", f"{run.publication_s:.2f}"
                rows.append((*facts, f"nexturl, sample {sample}", f"{round(rate, -3):,.0f}", *sizes))
            rate = records / count_transitions(kafka)
            rows.append((*facts, "fastavro and a Counter", f"{round(rate, -3):,.0f}", "", "", ""))

    header = ("Backlog", "Records", "Users", "Job", "Records per CPU second", "Peak MiB", "Generation MB")
    print(markdown_table((*header, "Seconds per publication"), rows))
    print(
        f"\nStart-up, left out of the rates: {start_up.cpu_s:.1f} CPU seconds, {start_up.peak_mib:.0f} MiB."
    )


if __name__ == "__main__":
    main()
