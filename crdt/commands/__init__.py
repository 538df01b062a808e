"""`crdt_server` and `crdt_walker`, which run as management commands and as programs of their own."""
