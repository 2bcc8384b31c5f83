"""One adapter per model family. Every module here is found by its `model_types`."""
