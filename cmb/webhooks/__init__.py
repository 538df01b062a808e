"""Signed requests to the operator's own services."""
