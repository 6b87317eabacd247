"""Everything that talks to Kafka: the Faust app, the refresh job, topics and clients."""
