"""A peer: the same counter in Quix Streams, which runs in an environment of its own.

Usage: quix_counter.py BROKER SOURCE DESTINATION CHANGELOG DIRECTORY. It names its changelog itself.
"""

import sys

from quixstreams import Application

broker, source, destination, _, directory = sys.argv[1:]
app = Application(broker, consumer_group=source, auto_offset_reset="earliest", state_dir=directory)


def count(_line, state):
    total = b"%d" % (int(state.get_bytes("count") or 0) + 1)
    state.set_bytes("count", total)
    return total


lines = app.dataframe(app.topic(source, value_deserializer="bytes"))
lines.apply(count, stateful=True).to_topic(app.topic(destination, value_serializer="bytes"))
app.run()
