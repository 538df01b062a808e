"""A picture's BlurHash (https://blurha.sh): 28 characters, from which an app draws it blurred while it loads."""

import math

from PIL import Image

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz#$%*+,-.:;=?@[]^_{|}~"
_SIDE = 32
_COSINES = [[math.cos(math.pi * k * n / _SIDE) for n in range(_SIDE)] for k in range(4)]
_LINEAR = [level / 255 / 12.92 if level <= 10 else ((level / 255 + 0.055) / 1.055) ** 2.4 for level in range(256)]


def encode(image: Image.Image) -> str:
    across, down = (4, 3) if image.width > image.height else (3, 4)
    bands = image.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BOX).split()
    average, *details = zip(*(_strengths(band, across, down) for band in bands), strict=True)
    strongest = max(abs(strength) for colour in details for strength in colour)
    step = min(82, max(0, math.floor(strongest * 166 - 0.5)))
    parts = [(across - 1 + (down - 1) * 9, 1), (step, 1), (int.from_bytes(bytes(map(_srgb, average))), 4)]
    for colour in details:
        red, green, blue = (_quantised(strength * 166 / (step + 1)) for strength in colour)
        parts.append(((red * 19 + green) * 19 + blue, 2))
    return "".join(_DIGITS[value // 83**place % 83] for value, places in parts for place in reversed(range(places)))


def _strengths(band: Image.Image, across: int, down: int) -> list[float]:
    light = [_LINEAR[level] for level in band.tobytes()]
    rows = [light[start : start + _SIDE] for start in range(0, len(light), _SIDE)]
    columns = [[math.sumprod(row, wave) for row in rows] for wave in _COSINES[:across]]
    average, *details = (math.sumprod(column, wave) / _SIDE**2 for wave in _COSINES[:down] for column in columns)
    return [average, *(2 * detail for detail in details)]


def _srgb(light: float) -> int:
    return round(255 * (light * 12.92 if light <= 0.0031308 else 1.055 * light ** (1 / 2.4) - 0.055))


def _quantised(strength: float) -> int:
    return min(18, max(0, math.floor(math.copysign(math.sqrt(abs(strength)), strength) * 9 + 9.5)))
