"""From page views and users' states to predictions. Knows nothing of Kafka, torch or the clock."""
