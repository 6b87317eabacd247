"""An agent's way out: its own producer, whose every message is confirmed before the next chunk."""

from aiokafka import ConsumerRecord

from nexturl.clients import Sender
from nexturl.monitoring import worker as metrics
from nexturl.settings.kafka import KafkaSettings
from schemas.dead_letters import DeadLetterCodec

_OPTIONS = {
    "linger.ms": 100,  # `flush` does not wait for it
    # If a record overtook a rejected one, the watermark would take the replay of that one for a repeat.
    "max.in.flight.requests.per.connection": 1,
    "enable.gapless.guarantee": True,
}


class Outbox(Sender):
    def __init__(self, kafka: KafkaSettings, agent: str) -> None:
        super().__init__(kafka, _OPTIONS)
        self._topic, self._codec = kafka.topics.dead_letters, DeadLetterCodec(kafka)
        self._count = metrics.DEAD_LETTERS.labels(agent)

    def dead_letter(self, message: ConsumerRecord, reason: str) -> None:
        letter = self._codec.encode(message.topic, message.partition, message.offset, reason, message.value)
        self.send(self._topic, letter)
        self._count.inc()
