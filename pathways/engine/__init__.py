"""Edits, and the two executors that carry them out. Knows no dataset and no model family by name."""
