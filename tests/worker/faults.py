"""Each fault, dealt to a deployment under load. Tests deal each once, and benchmarks.faults many times."""

import shutil
import signal
from contextlib import ExitStack, contextmanager

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType

from nexturl.clients import Sender, connect
from schemas.generations import GenerationCodec
from tests.worker.runs import Traffic
from tests.workers import Worker, wait_until


class Deployment(ExitStack):
    """Workers that are killed when the block ends. Keywords are their settings."""

    def __init__(self, broker, kafka, directory, lines_per_second=300, **settings):
        super().__init__()
        self.broker, self.kafka, self._directory = broker, kafka, directory
        self._settings = {"session_timeout": 3} | settings
        self.traffic = Traffic(kafka, lines_per_second)

    def worker(self, name):
        worker = Worker(self.kafka, self._directory / name, **self._settings)
        self.callback(worker.kill)
        return worker.start()


def wait_until_busy(worker):
    """Until it has taken a checkpoint, and both agents have done work since."""
    for name in "checkpoint_seconds_count", "lines_total", "predictions_total":
        before = worker.metric(f"nexturl_{name}")
        worker.wait_until(lambda n=name, b=before: worker.metric(f"nexturl_{n}") > b, f"{name} to rise")


def kill(deployment, rounds):
    worker = deployment.worker("a")
    with deployment.traffic:
        for _ in range(rounds):
            wait_until_busy(worker)
            worker.kill()
            worker.start()
    worker.wait_until_caught_up()


def hand_over(deployment, rounds):
    """A second worker joins, and the first leaves."""
    first = deployment.worker("first")
    with deployment.traffic:
        for number in range(rounds):
            wait_until_busy(first)
            second = deployment.worker(f"joiner-{number}")
            wait_until_busy(second)
            assert first.stop() == 0, first.log
            first = second
        first.wait_until(lambda: first.metric("nexturl_partitions") == deployment.kafka.partitions)
        wait_until_busy(first)
    first.wait_until_caught_up()


def wipe(deployment, rounds):
    worker = deployment.worker("a")
    with deployment.traffic:
        for _ in range(rounds):
            wait_until_busy(worker)
            worker.kill()
            shutil.rmtree(worker.data_directory)
            worker.start()
        wait_until_busy(worker)
    worker.wait_until_caught_up()


def restart_broker(deployment, rounds):
    """The worker must ride it out, with no restart of its own."""
    worker = deployment.worker("a")
    with deployment.traffic:
        for _ in range(rounds):
            wait_until_busy(worker)
            deployment.broker.stop()
            deployment.broker.start()
        wait_until_busy(worker)
    worker.wait_until_caught_up()


def reject_sends(deployment, rounds):
    """The broker refuses the messages of one topic after another. The worker must stop and say so."""
    kafka = deployment.kafka
    worker = deployment.worker("a")
    with deployment.traffic:
        for topic in (kafka.topics.records, kafka.topics.predictions, kafka.topics.windows) * rounds:
            wait_until_busy(worker)
            with _refusing(kafka, topic):
                assert worker.wait() == 1
            assert "Kafka did not take" in worker.log, worker.log
            assert "Traceback" not in worker.log, worker.log
            worker.start()
    worker.wait_until_caught_up()


def abandon_publication(deployment, rounds):
    """What a refresh job leaves when it dies in mid-publication: pieces, and no pointer to them."""
    kafka, sender = deployment.kafka, Sender(deployment.kafka)
    worker = deployment.worker("a")
    with deployment.traffic:
        for number in range(rounds):
            wait_until_busy(worker)
            _, pieces = GenerationCodec(kafka).encode_pieces(bytes([number]) * 2_000_000)
            for key in list(pieces)[:-1]:
                sender.send(kafka.topics.generations, pieces[key], key)
            sender.flush()
        wait_until_busy(worker)
    worker.wait_until_caught_up()
    assert worker.metric("nexturl_generation_refused") == 0


def freeze(deployment, rounds):
    """A worker sleeps past its session timeout with unsaved state, and wakes when its heir is far ahead."""
    sleeper, heir = deployment.worker("sleeper"), deployment.worker("heir")
    while sleeper.metric("nexturl_fenced_total") < rounds:
        with deployment.traffic:
            wait_until_busy(heir)
            wait_until_busy(sleeper)
            sleeper.process.send_signal(signal.SIGSTOP)
            heir.wait_until(lambda: heir.metric("nexturl_partitions") == deployment.kafka.partitions)
            wait_until_busy(heir)
        heir.wait_until_caught_up()
        assignments = sleeper.log.count("Ready")
        sleeper.process.send_signal(signal.SIGCONT)
        wait_until(lambda n=assignments: sleeper.log.count("Ready") > n, "the sleeper", [sleeper, heir])
    heir.wait_until_caught_up()


@contextmanager
def _refusing(kafka, topic):
    def limit_messages(size):
        entry = ConfigEntry("max.message.bytes", str(size), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=[entry])
        admin.incremental_alter_configs([resource])[resource].result()

    admin = connect(kafka)
    limit_messages(100)
    yield
    limit_messages(1 << 20)


FAULTS = (kill, hand_over, wipe, restart_broker, reject_sends, abandon_publication, freeze)
