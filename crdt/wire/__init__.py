"""Pipelined, non-blocking connections to Redis, which know nothing of sets.

redis-py cannot wait for the first two of three servers without a thread for each, and its 60 µs a call is more
than a whole write takes here. The protocol itself is left to hiredis.
"""
