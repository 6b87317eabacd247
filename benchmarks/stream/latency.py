"""From producing a line to reading its prediction, at half of full load and at a trickle."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from math import inf
from threading import Event

import numpy as np

from benchmarks.models import trained
from benchmarks.stream import contenders
from benchmarks.stream.rig import WARM_UP_LINES, crowded, log_lines, rig
from benchmarks.tables import markdown_table
from nexturl.console import note
from streams.reader import TopicReader, position
from streams.topics import find_topic
from tests.worker.runs import send_lines

TRICKLE_PER_S = 20
DURATION_S = 20
BACKLOG_LINES = 20_000
_TICK_S = 0.002


def paced(lines, per_second):
    """On schedule, whatever becomes of earlier lines."""
    started = time.monotonic()
    for number, line in enumerate(lines):
        if (early := started + number / per_second - time.monotonic()) > _TICK_S:
            time.sleep(early)
        yield line


def timings(contender, lines, per_second):
    """For each output: when its line was produced, and when a consumer had it."""

    def receive():
        arrivals = []
        while (messages := output.poll(0.5)) or not done.is_set():
            arrivals.append((time.time(), messages))
        return arrivals

    kafka, done = contender.kafka, Event()
    raw, predictions = (find_topic(kafka, topic) for topic in (kafka.topics.raw, kafka.topics.predictions))
    started = time.time()
    with TopicReader(kafka, predictions, since=inf) as output, ThreadPoolExecutor(1) as pool:
        receiving = pool.submit(receive)
        try:
            send_lines(kafka, paced(lines, per_second))
            contender.wait_until_caught_up()
        finally:
            done.set()
    with TopicReader(kafka, raw, since=started) as reader:
        produced = {position(line): line.timestamp()[1] / 1000 for line in reader.to_end()}
    pairs = [(produced[contender.origin(m)], at) for at, messages in receiving.result() for m in messages]
    return np.array(pairs).T


def measure(name, starting):
    note(f"Measuring {name}...")
    lines = iter(crowded(log_lines("nasa.test")[:6000], 50))
    with starting as contender:
        contender.rate(list(islice(lines, WARM_UP_LINES)))
        produced, received = timings(contender, islice(lines, BACKLOG_LINES), inf)
        full_load = BACKLOG_LINES / (received.max() - produced.min())
        for load, per_second in ("half of full load", round(full_load / 2)), ("a trickle", TRICKLE_PER_S):
            produced, received = timings(contender, islice(lines, per_second * DURATION_S), per_second)
            percentiles = np.percentile(1000 * (received - produced), (50, 99))
            yield [f"{name}, {load}", *(f"{figure:,.0f}" for figure in (per_second, *percentiles))]


def main():
    with rig() as bench:
        rows = [
            *measure("nexturl", contenders.worker(*bench.deployment(), trained("nasa"))),
            *measure("Faust counter", contenders.faust_counter(*bench.deployment())),
        ]
    print(markdown_table(["Load", "Lines a second", "p50, ms", "p99, ms"], rows))


if __name__ == "__main__":
    main()
