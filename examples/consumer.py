"""Prints each visitor's likeliest next URL. Needs only `pip install confluent-kafka avro`.

python examples/consumer.py 127.0.0.1:9092 nexturl-predictions schemas/prediction.avsc [REGISTRY_URL]
"""

import functools
import io
import json
import sys
import time
import urllib.request
from pathlib import Path

import avro.io
import avro.schema
from confluent_kafka import Consumer, KafkaException

brokers, topic, schema_file, *registry = sys.argv[1:]
schema = avro.schema.parse(Path(schema_file).read_text())


@functools.cache
def reader_for(header):
    """A message starts with its schema's fingerprint, or with its id in the registry."""
    if header == b"\xc3\x01" + schema.fingerprint():
        return avro.io.DatumReader(schema)
    if header[0] == 0 and registry:
        with urllib.request.urlopen(f"{registry[0]}/schemas/ids/{int.from_bytes(header, 'big')}") as response:
            return avro.io.DatumReader(avro.schema.parse(json.load(response)["schema"]), schema)
    sys.exit(f"Unknown schema {header.hex()}: name the registry, or the producer's prediction.avsc.")


def decode(value):
    body = io.BytesIO(value)
    header = body.read(5 if value[0] == 0 else 10)
    return reader_for(header).read(avro.io.BinaryDecoder(body))


consumer = Consumer(
    {"bootstrap.servers": brokers, "group.id": f"{topic}-example", "auto.offset.reset": "earliest"}
)
consumer.subscribe([topic])
try:
    while True:
        message = consumer.poll(1)
        if message is None:
            continue
        if message.error():
            raise KafkaException(message.error())
        prediction = decode(message.value())
        # A backlog's predictions are too late to act on. One that comes twice has the same "id".
        if prediction["predictions"] and prediction["expires"] > time.time():
            best = prediction["predictions"][0]
            print(f"{prediction['url']!r} -> {best['url']!r} {best['score']:.0%}", flush=True)
except KeyboardInterrupt:
    pass
finally:
    consumer.close()
