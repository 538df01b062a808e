"""The draw as specification.md defines it. Nothing here knows Django, SQL or Redis."""
