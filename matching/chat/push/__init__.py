"""Pushes: straight to each service that has credentials, and to the operator's webhook."""
