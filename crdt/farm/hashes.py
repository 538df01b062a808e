"""Roshi's three hashes, which choose a key's shard."""

from collections.abc import Callable

import mmh3

_FNV_OFFSET = 0x811C9DC5
_FNV_PRIME = 0x01000193


def fnv(key: bytes) -> int:
    value = _FNV_OFFSET
    for byte in key:
        value = (value * _FNV_PRIME & 0xFFFFFFFF) ^ byte
    return value


def fnva(key: bytes) -> int:
    value = _FNV_OFFSET
    for byte in key:
        value = (value ^ byte) * _FNV_PRIME & 0xFFFFFFFF
    return value


HASHES: dict[str, Callable[[bytes], int]] = {"murmur3": mmh3.mmh3_32_uintdigest, "fnv": fnv, "fnva": fnva}
