"""Turns an uploaded picture into upright sRGB JPEGs that carry pixels and nothing else."""

import hashlib
import struct
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple

import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from cmb.errors import DomainError, TooLargeError
from matching.people import blurhash, perceptual
from matching.people.colours import in_srgb

LARGEST_FILE = 20 * 1024 * 1024
MOST_PIXELS = 52_000_000  # A 50-megapixel camera's.
LONGEST_SIDE = 20_000
# A progressive JPEG is decoded once per scan. Cameras write about ten, and other bytes may look like a few hundred.
MOST_SCANS = 1000
# The longest side of each size, largest first.
SIZES = {"large": 1440, "small": 360}
QUALITY = 82

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF")
# Pillow's readers have no error of their own.
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, LookupError, TypeError, struct.error)
# Up to these, decoding takes about 100 MB at worst. HEIC has no entry, as its header does not bind its decoder.
_LIGHT_PIXELS = {"JPEG": 13_000_000, "MPO": 13_000_000, "PNG": 4_200_000, "WEBP": 4_200_000}
_LIGHT_SCANS = 30
_SCAN = b"\xff\xda"


class Preview(NamedTuple):
    """What an app needs to hold a photo's place. The lengths are those of the large size."""

    width: int
    height: int
    blurhash: str


@dataclass(frozen=True)
class Prepared:
    source_digest: str
    files: dict[str, bytes]  # By size.
    preview: Preview
    perceptual_hash: int | None = None


def prepare(content: bytes) -> Prepared:
    """Check and re-encode a picture, touching neither SQL nor storage."""
    refuse_large_file(len(content))
    try:
        image = _decode(content)
    except Image.DecompressionBombError:
        raise _too_many_pixels() from None
    except UnidentifiedImageError:
        raise DomainError("This is not a JPEG, PNG, WebP or HEIC image.", code="bad_image", field="file") from None
    except _DAMAGE as error:
        raise DomainError(f"The image is damaged: {error}", code="bad_image", field="file") from None
    files, (width, height) = {}, image.size
    for size, side in SIZES.items():
        image = _shrunk(image, side)
        image.save(encoded := BytesIO(), "JPEG", quality=QUALITY, optimize=True)
        files[size] = encoded.getvalue()
    preview = Preview(width, height, blurhash.encode(image))
    return Prepared(digest_of(content), files, preview, perceptual.hash_of(image))


def preview_of(large: bytes) -> Preview | None:
    """From the large size as `prepare` made it. None if the file is damaged."""
    with suppress(*_DAMAGE):
        image = Image.open(BytesIO(large), formats=["JPEG"])
        width, height = image.size
        image.draft(None, (max(1, width // 8), max(1, height // 8)))
        return Preview(width, height, blurhash.encode(image))
    return None


def is_light(content: bytes) -> bool:
    """Whether `prepare` will take little memory and time, as it does to refuse a header."""
    refuse_large_file(len(content))
    try:
        image = Image.open(BytesIO(content), formats=_FORMATS)
    except (Image.DecompressionBombError, *_DAMAGE):
        return True
    if image.info.get("progressive") and content.count(_SCAN) > _LIGHT_SCANS:
        return False
    return _is_oversized(image) or image.width * image.height <= _LIGHT_PIXELS.get(image.format or "", 0)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def refuse_large_file(size: int) -> None:
    if size > LARGEST_FILE:
        raise TooLargeError(f"A photo may take up to {LARGEST_FILE // 2**20} MiB.", field="file")


def _too_many_pixels() -> TooLargeError:
    limits = f"{MOST_PIXELS // 10**6} million pixels, and {LONGEST_SIDE:,} on a side"
    return TooLargeError(f"A photo may have up to {limits}.", field="file")


def _is_oversized(image: Image.Image) -> bool:
    return image.width * image.height > MOST_PIXELS or max(image.size) > LONGEST_SIDE


def _decode(content: bytes) -> Image.Image:
    image: Image.Image = Image.open(BytesIO(content), formats=_FORMATS)  # Reads the header alone.
    if _is_oversized(image):
        raise _too_many_pixels()
    if image.info.get("progressive") and content.count(_SCAN) > MOST_SCANS:
        raise TooLargeError(f"A progressive JPEG may have up to {MOST_SCANS} scans.", field="file")
    side = max(SIZES.values())
    # A JPEG can be decoded at a half, a quarter or an eighth of its size, for a fraction of the work.
    image.draft(None, tuple(max(1, length * side // max(image.size)) for length in image.size))  # type: ignore[arg-type]
    if image.mode == "I;16":
        image = image.point(lambda level: level / 257).convert("L")
    if image.has_transparency_data and image.mode != "RGBA":
        image = image.convert("RGBA")
    elif image.mode in ("1", "P"):
        image = image.convert("RGB")
    image.load()
    orientation = _orientation(image)
    image = in_srgb(_shrunk(image, side))
    # A new image, since Pillow would save some of what it read, such as a comment.
    plain = Image.new("RGB", image.size, "white")
    plain.paste(image, mask=image if image.mode == "RGBA" else None)
    plain.getexif()[ExifTags.Base.Orientation] = orientation
    return ImageOps.exif_transpose(plain)


def _shrunk(image: Image.Image, side: int) -> Image.Image:
    """Unlike `thumbnail`, it leaves at least a pixel each way."""
    if (scale := side / max(image.size)) >= 1:
        return image
    return image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))), reducing_gap=2)


def _orientation(image: Image.Image) -> int:
    with suppress(*_DAMAGE):  # Broken EXIF is no reason to refuse the picture.
        if (orientation := image.getexif().get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return int(orientation)
    return 1
