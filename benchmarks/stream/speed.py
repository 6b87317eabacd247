"""Page views per CPU second, raw line to prediction, beside two frameworks that only count."""

import subprocess
import sys
from pathlib import Path

from benchmarks.models import trained
from benchmarks.stream.rig import WARM_UP_LINES, cost, crowded, log_lines, rig
from benchmarks.tables import markdown_table
from nexturl.console import note
from nexturl.places import cache_directory
from streams.reader import TopicReader
from streams.topics import find_topic
from tests.workers import Worker, wait_until

QUIX = "quixstreams==3.28.1"


def workloads():
    """By name: the log whose model serves, lines to warm up with, and the lines to measure."""
    for name, log in ("NASA", "nasa"), ("Boston", "bu"):
        yield name, log, log_lines(f"{log}.train")[-WARM_UP_LINES:], log_lines(f"{log}.test")
    lines = crowded(log_lines("nasa.test")[:700], 50)
    yield "NASA, 50 times as busy", "nasa", lines[:WARM_UP_LINES], lines[WARM_UP_LINES:]


def worker_cost(kafka, directory, model, warm_up, lines):
    with Worker(kafka, directory, model=model) as worker:
        costs = [
            cost(kafka, worker.process.pid, part, worker.wait_until_caught_up) for part in (warm_up, lines)
        ]
        assert worker.metric("nexturl_lines_total", outcome="page_view") == len(warm_up) + len(lines)
    return costs[-1]


def peer_cost(kafka, directory, python, script, warm_up, lines):
    def has_answered(count):
        assert peer.poll() is None, (directory / "peer.log").read_text()
        return sum(output.ends().values()) >= count

    topics = kafka.topics
    command = [python, "-P", Path(__file__).with_name(script), *kafka.brokers]
    directory.mkdir()
    with (
        (directory / "peer.log").open("w") as log,
        TopicReader(kafka, find_topic(kafka, topics.predictions)) as output,
        subprocess.Popen(
            [*command, topics.raw, topics.predictions, topics.windows, directory], stdout=log, stderr=log
        ) as peer,
    ):
        try:
            total = len(warm_up) + len(lines)
            cost(kafka, peer.pid, warm_up, lambda: wait_until(lambda: has_answered(len(warm_up))))
            return cost(kafka, peer.pid, lines, lambda: wait_until(lambda: has_answered(total)))
        finally:
            peer.kill()


def quix_python():
    """Quix Streams needs an older confluent-kafka than nexturl has."""
    environment = cache_directory() / "benchmarks" / QUIX
    python = environment / "bin" / "python"
    if not (environment / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", QUIX], check=True, stdout=sys.stderr)
        (environment / "installed").touch()
    return python


def main():
    rows, quix = [], quix_python()
    with rig() as bench:
        for name, log, *lines in workloads():
            note(f"Measuring {name}...")
            ours = worker_cost(*bench.deployment(), trained(log), *lines)
            stock = peer_cost(*bench.deployment(), sys.executable, "faust_counter.py", *lines)
            goal = peer_cost(*bench.deployment(), quix, "quix_counter.py", *lines)
            rates = [f"{run.per_cpu_second:,.0f}" for run in (ours, stock, goal)]
            rows.append([name, f"{ours.views:,}", *rates, f"{stock.cpu_s / ours.cpu_s:.1f}"])
    header = ["Traffic", "Page views", "nexturl", "Faust counter", "Quix counter", "nexturl / Faust"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
