"""A peer: stock Faust, with one RocksDB counter and one message for each record.

Usage: faust_counter.py BROKER SOURCE DESTINATION CHANGELOG DIRECTORY
"""

import sys

import faust

broker, source, destination, changelog, directory = sys.argv[1:]
app = faust.App(
    source,
    broker=f"kafka://{broker}",
    store="rocksdb://",
    datadir=directory,
    key_serializer="raw",
    value_serializer="raw",
    topic_partitions=4,
    web_enabled=False,
)
counts = app.Table("counts", default=bytes, changelog_topic=app.topic(changelog))
output = app.topic(destination)


@app.agent(app.topic(source))
async def count(lines):
    async for line in lines.events():
        counts[line.key] = total = b"%d" % (int(counts[line.key] or 0) + 1)
        await output.send(key=line.key, value=total)


# At the default level, its spinner would make every logger format debug messages.
faust.Worker(app, loglevel="info", quiet=True).execute_from_commandline()
