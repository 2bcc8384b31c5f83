"""Examples and pairs: Shapes, the natural sets and custom tables. Nothing here imports torch."""
