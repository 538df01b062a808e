"""The draw as docs/draw-specification.md defines it. Nothing here knows Django, SQL or Redis."""
