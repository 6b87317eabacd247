"""How far the workers have come, as Kafka has it."""

import time

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, TopicPartition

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
        asked = [ConsumerGroupTopicPartitions(self._group, partitions)]
        try:
            answers = self._admin.list_consumer_group_offsets(asked, request_timeout=REQUEST_TIMEOUT_S)
            committed = answers[self._group].result().topic_partitions
        except KafkaException as error:
            raise _hidden(self._group, error) from None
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
    try:
        answers = admin.describe_consumer_groups([group], request_timeout=REQUEST_TIMEOUT_S)
        return len(answers[group].result().members)
    except KafkaException as error:
        raise _hidden(group, error) from None


def _group(kafka: KafkaSettings) -> str:
    return f"{kafka.topic_prefix}-workers"


def _hidden(group: str, error: KafkaException) -> NexturlError:
    return NexturlError(
        f"Cannot describe the consumer group {group}: {error.args[0].str().rstrip('.')}. "
        "Check the brokers, and this login's rights to it."
    )
