"""Writes one page view straight to the log-record topic. Needs only `pip install confluent-kafka avro`.

python examples/producer.py 127.0.0.1:9092 nexturl-records schemas/log_record.avsc USER URL
"""

import io
import sys
import time
from pathlib import Path

import avro.io
import avro.schema
from confluent_kafka import Producer

brokers, topic, schema_file, user, url = sys.argv[1:]
schema = avro.schema.parse(Path(schema_file).read_text())

# The user is stored and published as given, so give a pseudonym.
record = {field.name: field.default for field in schema.fields if field.has_default}
record |= {"user": user, "time": time.time(), "url": url}
value = io.BytesIO()
value.write(b"\xc3\x01" + schema.fingerprint())
avro.io.DatumWriter(schema).write(record, avro.io.BinaryEncoder(value))

# librdkafka's default partitioner is not Java's, and would send the user to another worker than their state.
producer = Producer(
    {"bootstrap.servers": brokers, "partitioner": "murmur2_random", "enable.idempotence": True}
)
errors = []
producer.produce(topic, value.getvalue(), user.encode(), on_delivery=lambda error, _: errors.append(error))
producer.flush(60)
if errors != [None]:
    sys.exit(f"Not delivered: {errors[0] if errors else 'no answer from the broker'}")
