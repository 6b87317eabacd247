"""A real Apache Kafka on loopback, for the demo and the tests."""

from streams.local.broker import LocalKafka, find_java

__all__ = ["LocalKafka", "find_java"]
