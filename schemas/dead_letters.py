"""Messages that could not be used, with where they came from and why."""

from typing import NamedTuple

from nexturl.settings.kafka import KafkaSettings
from schemas.framing import Framing

# So that the letter about a message at the broker's size limit is itself under it.
_MOST_VALUE_BYTES = 256 << 10
_MOST_REASON_CHARACTERS = 1000


class DeadLetter(NamedTuple):
    topic: str
    partition: int
    offset: int
    reason: str
    value: bytes
    size: int


class DeadLetterCodec:
    def __init__(self, kafka: KafkaSettings) -> None:
        self.framing = Framing(kafka, "dead_letters")

    def encode(self, topic: str, partition: int, offset: int, reason: str, value: bytes | None) -> bytes:
        value = value or b""
        reason = reason[:_MOST_REASON_CHARACTERS].encode(errors="backslashreplace").decode()
        letter = DeadLetter(topic, partition, offset, reason, value[:_MOST_VALUE_BYTES], len(value))
        return self.framing.write(letter._asdict())

    def decode(self, value: bytes | None) -> DeadLetter:
        return DeadLetter(**self.framing.read(value))
