"""Creates a deployment's topics and checks that they have the right shape."""

import hashlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, ResourceType  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from nexturl.clients import REQUEST_TIMEOUT_S, connect
from nexturl.errors import NexturlError
from nexturl.settings.kafka import DEFAULT_PARTITIONS, KafkaSettings

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS


class Topic(NamedTuple):
    name: str
    id: str
    """Kafka's id, which a deleted and recreated topic does not keep."""
    partitions: int

    def source(self, partition: int) -> int:
        """The id of a partition in a record's origin."""
        digest = hashlib.blake2b(f"{self.id}/{partition}".encode(), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)


def configurations(kafka: KafkaSettings) -> dict[str, dict[str, str | int]]:
    """What each topic is created with."""

    def kept_for(retention_ms: int) -> dict[str, str | int]:
        # Only a closed segment is deleted, so a quiet topic must close them by age.
        return {"cleanup.policy": "delete", "retention.ms": retention_ms, "segment.ms": retention_ms // 6}

    compacted: dict[str, str | int] = {"cleanup.policy": "compact", "segment.bytes": 64 << 20}
    # The lag bounds how long an erased user's old values stay on the brokers.
    changelog = {**compacted, "max.compaction.lag.ms": _DAY_MS, "delete.retention.ms": 7 * _DAY_MS}
    topics = kafka.topics
    return {
        topics.raw: kept_for(_DAY_MS),
        topics.records: kept_for(7 * _DAY_MS),
        topics.predictions: kept_for(6 * _HOUR_MS),
        topics.dead_letters: kept_for(3 * _DAY_MS),
        topics.generations: {**compacted, "segment.ms": _HOUR_MS, "min.cleanable.dirty.ratio": "0.1"},
        topics.windows: changelog,
        topics.automata: changelog,
        topics.fingerprints: compacted,
        topics.warmers: kept_for(_DAY_MS),
    }


def prepare_topics(kafka: KafkaSettings) -> dict[str, Topic]:
    """Create the missing topics and return all of them by name. Refuses a topic of the wrong shape."""
    admin = connect(kafka)
    found = _describe(admin, list(kafka.topics))
    # Before creating anything, which a wrong setting would give the wrong shape too.
    if faults := list(_faults(admin, kafka, found)):
        raise NexturlError("\n".join(faults))
    if missing := [name for name in kafka.topics if name not in found]:
        _create(admin, kafka, missing, _user_partitions(kafka, found))
        deadline = time.monotonic() + REQUEST_TIMEOUT_S
        while len(found := _describe(admin, list(kafka.topics))) < len(kafka.topics):
            if time.monotonic() > deadline:
                raise NexturlError("The new topics have not appeared. Check the brokers' logs and try again.")
            time.sleep(0.05)
    return found


def topic_faults(kafka: KafkaSettings) -> list[str]:
    """Say what is wrong with the topics and how to mend it, changing nothing."""
    admin = connect(kafka)
    found = _describe(admin, list(kafka.topics))
    missing = [name for name in kafka.topics if name not in found]
    return [*([_absent(missing)] if missing else []), *_faults(admin, kafka, found)]


def find_topic(kafka: KafkaSettings, name: str) -> Topic:
    if topic := _describe(connect(kafka), [name]).get(name):
        return topic
    raise MissingTopic(_absent([name]))


class MissingTopic(NexturlError):
    """The topic is not there, and `prepare_topics` would make it."""


def _absent(names: list[str]) -> str:
    return f"Kafka has no topic {', '.join(names)}. Run `nexturl topics`, or correct --topic-prefix."


def _describe(admin: AdminClient, names: list[str]) -> dict[str, Topic]:
    found = {}
    answers = admin.describe_topics(TopicCollection(names), request_timeout=REQUEST_TIMEOUT_S)
    for name, answer in answers.items():
        try:
            topic = answer.result()
            found[name] = Topic(name, str(topic.topic_id), len(topic.partitions))
        except KafkaException as error:
            if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise NexturlError(
                    f"Cannot describe the topic {name}: {error.args[0].str()}. "
                    "Check the brokers, and this login's rights to it."
                ) from None
    return found


def _user_partitions(kafka: KafkaSettings, found: dict[str, Topic]) -> int:
    """A user's records and state must share a partition number; the state says which it has been."""
    keyed = (kafka.topics.windows, kafka.topics.automata, kafka.topics.records)
    existing = (found[name].partitions for name in keyed if name in found)
    return kafka.partitions or next(existing, DEFAULT_PARTITIONS)


def _faults(admin: AdminClient, kafka: KafkaSettings, found: dict[str, Topic]) -> Iterator[str]:
    topics = kafka.topics
    expected = dict.fromkeys(
        (topics.records, topics.windows, topics.automata), _user_partitions(kafka, found)
    )
    expected |= dict.fromkeys((topics.generations, topics.fingerprints, topics.warmers), 1)
    for name, count in expected.items():
        if name in found and found[name].partitions != count:
            remedy = "Correct --partitions, or delete" if kafka.partitions and count > 1 else "Delete"
            yield (
                f"The topic {name} has the wrong number of partitions: expected {count}, "
                f"found {found[name].partitions}. {remedy} the topic and run `nexturl topics`."
            )
    wanted = configurations(kafka)
    resources = [ConfigResource(ResourceType.TOPIC, name) for name in found]
    answers = admin.describe_configs(resources, request_timeout=REQUEST_TIMEOUT_S) if resources else {}
    for resource, answer in answers.items():
        if answer.exception():  # a login may use a topic without the right to see its configuration
            continue
        policy, needed = answer.result()["cleanup.policy"].value, wanted[resource.name]["cleanup.policy"]
        if policy != needed:
            yield (
                f"The topic {resource.name} would lose data: expected cleanup.policy={needed}, "
                f"found {policy}. Change it with kafka-configs."
            )


def _create(admin: AdminClient, kafka: KafkaSettings, names: list[str], partitions: int) -> None:
    topics = kafka.topics
    single = (topics.dead_letters, topics.generations, topics.fingerprints, topics.warmers)
    requests = [
        NewTopic(
            name,
            1 if name in single else partitions,
            kafka.replication_factor or -1,
            config={key: str(value) for key, value in configurations(kafka)[name].items()},
        )
        for name in names
    ]
    for name, answer in admin.create_topics(requests, request_timeout=REQUEST_TIMEOUT_S).items():
        try:
            answer.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise NexturlError(
                    f"Cannot create the topic {name}: {error.args[0].str().rstrip('.')}. "
                    "Check --replication-factor, or run `nexturl topics` with a login that may create topics."
                ) from None
