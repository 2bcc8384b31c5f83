"""Checkpoints, and the adapters that turn them into prompts, token groups and decoder layers."""
