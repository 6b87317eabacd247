"""How far the workers have come, as Kafka has it."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaError, KafkaException, TopicPartition

from nexturl.clients import REQUEST_TIMEOUT_S, connect
from nexturl.errors import NexturlError
from nexturl.settings.kafka import KafkaSettings
from streams.reader import TopicReader
from streams.topics import find_topic

_POLL_S = 0.1


class Backlog:
    """The messages that a topic holds now, and that the workers have yet to commit.

    They commit a message only once its results, and the state that it changed, are in Kafka.
    """

    def __init__(self, kafka: KafkaSettings, topic: str) -> None:
        self._admin, self._group, self._topic = connect(kafka), _group(kafka), topic
        with TopicReader(kafka, find_topic(kafka, topic)) as reader:
            self._starts, self._ends = reader.starts, reader.ends()

    def size(self) -> int:
        partitions = [TopicPartition(self._topic, partition) for partition in self._ends]
        asked = ConsumerGroupTopicPartitions(self._group, partitions)
        committed = _answer(self._group, self._admin.list_consumer_group_offsets, asked).topic_partitions
        return sum(
            max(self._ends[done.partition] - max(done.offset, self._starts[done.partition]), 0)
            for done in committed
        )

    def clears_by(self, deadline: float) -> bool:
        """Wait until it is gone, or until a time of `time.monotonic`."""
        while self.size():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_S)
        return True


def count_workers(kafka: KafkaSettings) -> int:
    """One that was killed counts until its session times out."""
    admin, group = connect(kafka), _group(kafka)
    return len(_answer(group, admin.describe_consumer_groups, group).members)


def _group(kafka: KafkaSettings) -> str:
    return f"{kafka.topic_prefix}-workers"


def _answer(group: str, ask: Callable[..., Mapping[str, Future[Any]]], question: object) -> Any:
    """A broker that has just started refuses for a while, until it has loaded the groups."""
    deadline = time.monotonic() + REQUEST_TIMEOUT_S
    while True:
        try:
            return ask([question], request_timeout=REQUEST_TIMEOUT_S)[group].result()
        except KafkaException as exception:
            error = exception.args[0]
            if error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED or time.monotonic() > deadline:
                raise NexturlError(
                    f"Cannot describe the consumer group {group}: {error.str().rstrip('.')}. "
                    "Check the brokers, and this login's rights to it."
                ) from None
        time.sleep(_POLL_S)
