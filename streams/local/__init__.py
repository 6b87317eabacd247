"""A real Apache Kafka on loopback, for the demo and the tests."""

from streams.local.broker import LocalKafka
from streams.local.java import find_java

__all__ = ["LocalKafka", "find_java"]
