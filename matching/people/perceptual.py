"""A 63-bit hash of how a picture looks: the signs of its lowest frequencies. Resizing or recompressing moves few bits.

Hashes are stored, so the method must not change.
"""

import math

from PIL import Image

_SIDE, _FREQUENCIES = 32, 8
_COSINES = [[math.cos(math.pi * k * (2 * n + 1) / (2 * _SIDE)) for n in range(_SIDE)] for k in range(_FREQUENCIES)]
# Below this the signs are rounding noise, and all plain pictures would look alike.
_FAINTEST = 8
# Mirroring changes the sign of each odd horizontal frequency.
_ODD = sum(1 << bit for bit in range(0, 63, 2))


def hash_of(image: Image.Image) -> int | None:
    """None for a picture with next to no detail."""
    pixels = image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.LANCZOS).tobytes()
    rows = [pixels[start : start + _SIDE] for start in range(0, len(pixels), _SIDE)]
    across = [[math.sumprod(row, wave) for row in rows] for wave in _COSINES]
    strengths = [math.sumprod(column, wave) for wave in _COSINES for column in across][1:]
    if sorted(map(abs, strengths))[len(strengths) // 2] < _FAINTEST:
        return None
    return sum(1 << bit for bit, strength in enumerate(strengths) if strength > 0)


def mirrored(picture_hash: int) -> int:
    return picture_hash ^ _ODD
