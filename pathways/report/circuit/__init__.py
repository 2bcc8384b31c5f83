"""The part of the report that follows "Where Hallucinations Live"."""
