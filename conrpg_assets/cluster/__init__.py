"""Shards and training on Ray."""
