"""Fingerprints by which nearly equal texts find each other: MinHash over five-letter pieces, in bands of three.

Texts that share 70% of their pieces are alike 19 times in 20, and those that share 20% about once in 250.
Fingerprints are stored, so the method must not change.
"""

import mmh3
import numpy as np

from matching.screening.plain_text import plain

BANDS = 12
ALIKE_FROM = 2  # Bands in common.
# Shorter texts are often the same by chance.
FEWEST_LETTERS = 50

_PIECE, _ROWS = 5, 3
_MULTIPLIERS = np.array([[mmh3.hash64(bytes([n]), signed=False)[0] | 1] for n in range(BANDS * _ROWS)], np.uint64)
_NOT_LETTERS = bytes(code for code in range(256) if not ord("a") <= code <= ord("z"))


def of(text: str, fewest_letters: int = FEWEST_LETTERS) -> list[int]:
    """Signed 64-bit numbers, or none for a short text. Case, spacing, digits and punctuation play no part."""
    letters = plain(text).encode().translate(None, _NOT_LETTERS)
    if len(letters) < fewest_letters:
        return []
    # Eight bytes at each offset, shifted down to the last five.
    pieces = np.ndarray(len(letters) - _PIECE + 1, "<u8", bytes(8 - _PIECE) + letters, strides=(1,)) >> (
        64 - 8 * _PIECE
    )
    pieces *= _MULTIPLIERS[0]
    pieces ^= pieces >> 29
    least = (_MULTIPLIERS * pieces).min(axis=1)
    bands: list[int] = least.reshape(BANDS, _ROWS).sum(axis=1).view(np.int64).tolist()
    return bands
