"""Plumbing shared by the agents and the commands that talk to Kafka."""
