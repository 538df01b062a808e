"""The sets themselves: where a key lives, and how clusters are written, read, compared and repaired."""
