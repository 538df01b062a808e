"""The WebSocket stream. Redis only wakes a connection; the changes that it sends come from SQL."""
