"""Batch files: the one reader behind every `load_*` command, and the writer behind every export."""
