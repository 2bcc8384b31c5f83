"""Trains a new projector for a frozen model, and installs it."""
