"""Figures, tables and W&B. Reads results only."""
