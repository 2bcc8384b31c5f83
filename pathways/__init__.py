"""Pathways shows how a vision-language model gets from an image to its answer."""

__version__ = "0.1.0"
