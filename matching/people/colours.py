"""Converts pictures to sRGB. Phones shoot in wider colour spaces, which look dull once their profile is dropped."""

import math
from contextlib import suppress
from functools import lru_cache
from io import BytesIO

from PIL import Image, ImageCms, ImageFilter

_SRGB = ImageCms.createProfile("sRGB")
# HEIC may name its colours by the code points of ITU-T H.273, in an "nclx" box, instead of carrying a profile.
_BT709, _BT2020, _DISPLAY_P3 = 1, 9, 12
_LINEAR, _PQ, _HLG = 8, 16, 18
_TO_SRGB = {  # Of linear light.
    _BT709: ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    _BT2020: ((1.6605, -0.5876, -0.0729), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1188)),
    _DISPLAY_P3: ((1.2249, -0.2249, 0), (-0.0421, 1.0421, 0), (-0.0196, -0.0786, 1.0982)),
}
_WHITE_NITS = 203  # Of paper in an HDR picture. What is brighter than the knee is squeezed into what remains.
_KNEE = 0.75


def in_srgb(image: Image.Image) -> Image.Image:
    if profile := image.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):  # A broken profile is no reason to refuse the picture.
            mode = "RGBA" if image.mode == "RGBA" else "RGB"
            return ImageCms.profileToProfile(image, BytesIO(profile), _SRGB, outputMode=mode) or image
    elif (nclx := image.info.get("nclx_profile")) and image.mode in ("RGB", "RGBA"):
        primaries = nclx["color_primaries"] if nclx["color_primaries"] in _TO_SRGB else _BT709
        if primaries != _BT709 or nclx["transfer_characteristics"] in (_LINEAR, _PQ, _HLG):
            return image.filter(_table(primaries, nclx["transfer_characteristics"]))
    return image


@lru_cache(maxsize=8)
def _table(primaries: int, transfer: int) -> ImageFilter.Color3DLUT:
    def convert(*levels: float) -> tuple[float, ...]:
        red, green, blue = (_light(level, transfer) for level in levels)
        return tuple(_srgb_level(a * red + b * green + c * blue) for a, b, c in _TO_SRGB[primaries])

    return ImageFilter.Color3DLUT.generate(33, convert)


def _light(level: float, transfer: int) -> float:
    if transfer == _LINEAR:
        return level
    if transfer == _PQ:
        root = math.pow(level, 1 / 78.84375)
        nits = 10_000 * math.pow(max(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root), 1 / 0.1593017578125)
    elif transfer == _HLG:
        scene = level**2 / 3 if level <= 0.5 else (math.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * math.pow(scene, 1.2)
    else:  # The other curves in use are close to sRGB's.
        return level / 12.92 if level <= 0.04045 else math.pow((level + 0.055) / 1.055, 2.4)
    light = nits / _WHITE_NITS
    return light if light <= _KNEE else _KNEE + (1 - _KNEE) * math.tanh((light - _KNEE) / (1 - _KNEE))


def _srgb_level(light: float) -> float:
    return max(light, 0) * 12.92 if light <= 0.0031308 else 1.055 * math.pow(light, 1 / 2.4) - 0.055
