"""Durable work: the queues, their inbox and journal, recovery, replicas and recurring jobs."""
