"""The Faust app: ingest and mining agents, checkpoints, topics, metrics and health."""
