import random
import struct
import zlib
from io import BytesIO

import pytest
from PIL import ExifTags, Image, ImageCms, ImageFile

from cmb.errors import DomainError, TooLargeError
from matching.people import images
from tests.matching.people.pictures import encoded

FORMATS = ["JPEG", "PNG", "WEBP", "HEIF"]
RED, BLUE = (255, 0, 0), (0, 0, 255)


def result(content, size="large"):
    return Image.open(BytesIO(images.prepare(content).files[size]))


def near(colour):
    return pytest.approx(colour, abs=12)


def red_left_blue_right():
    image = Image.new("RGB", (128, 64), BLUE)
    image.paste(RED, (0, 0, 64, 64))
    return image


@pytest.mark.parametrize("format", FORMATS)
def test_a_picture_comes_out_upright_and_without_metadata(format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # To be shown a quarter turn clockwise.
    exif[ExifTags.Base.Artist] = "secret"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (40.0, 42.0, 46.0)
    content = encoded(red_left_blue_right(), format, exif=exif.tobytes(), comment=b"secret", xmp=b"<x>secret</x>")
    assert b"secret" in content

    for file in images.prepare(content).files.values():
        image = Image.open(BytesIO(file))
        assert (image.format, image.size) == ("JPEG", (64, 128))
        assert (image.getpixel((32, 20)), image.getpixel((32, 108))) == (near(RED), near(BLUE))
        assert [marker for marker, _ in image.applist] == ["APP0"]
        assert b"secret" not in file


@pytest.mark.parametrize(
    ("given", "large", "small"),
    [((3000, 2000), (1440, 960), (360, 240)), ((500, 1000), (500, 1000), (180, 360)), ((9000, 1), (1440, 1), (360, 1))],
)
def test_a_picture_is_made_smaller_and_never_larger(given, large, small):
    content = encoded(Image.new("RGB", given))
    assert (result(content).size, result(content, "small").size) == (large, small)


@pytest.mark.parametrize(
    ("image", "format", "colour"),
    [
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("LA", (9, 9), (0, 128)), "PNG", (127, 127, 127)),
        (Image.new("RGB", (9, 9), RED).convert("P"), "PNG", RED),
        (Image.new("1", (9, 9), 1), "PNG", (255, 255, 255)),
        (Image.new("I;16", (9, 9), 32768), "PNG", (128, 128, 128)),
        (Image.new("L", (9, 9), 50), "JPEG", (50, 50, 50)),
        (Image.new("CMYK", (9, 9), (0, 255, 255, 0)), "JPEG", RED),
    ],
)
def test_every_mode_keeps_its_colour(image, format, colour):
    assert result(encoded(image, format)).getpixel((4, 4)) == near(colour)


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    red = Image.new("RGB", (9, 9), RED)
    assert result(encoded(red, icc_profile=swapped)).getpixel((4, 4)) == near(BLUE)
    assert result(encoded(red, icc_profile=b"broken")).getpixel((4, 4)) == near(RED)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(8000, 7000), (10_000, 10_000), (100_000, 100_000), (1, 30_000)])
def test_an_oversized_picture_is_refused_undecoded(size, monkeypatch):
    small = encoded(Image.new("1", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + small[24:29]
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("It was decoded."))
    with pytest.raises(TooLargeError, match="pixels"):
        images.prepare(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


def test_a_jpeg_of_endless_scans_is_refused():
    content = encoded(red_left_blue_right(), progressive=True)
    assert result(content).size == (128, 64)
    with pytest.raises(TooLargeError, match="scans"):
        images.prepare(content[:-2] + content[content.rindex(b"\xff\xda") : -2] * 1001 + content[-2:])


@pytest.mark.parametrize(
    "content", [b"", b"<svg/>", encoded(red_left_blue_right(), "GIF")], ids=["empty", "svg", "gif"]
)
def test_other_kinds_of_file_are_refused(content):
    with pytest.raises(DomainError, match="not a JPEG, PNG, WebP or HEIC"):
        images.prepare(content)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_file_gives_a_picture_or_a_refusal(format):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "someone", ExifTags.Base.XResolution: 72})
    whole, chance, refused = encoded(red_left_blue_right(), format, exif=exif.tobytes()), random.Random(1), 0
    for _ in range(150):
        damaged = bytearray(whole[: chance.choice([len(whole), len(whole), chance.randrange(1, len(whole))])])
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        try:
            assert result(bytes(damaged)).format == "JPEG"
        except DomainError:
            refused += 1
    assert refused > 10


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_truncated_exif_is_ignored(format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 1
    for length in range(7, len(exif.tobytes())):
        assert result(encoded(red_left_blue_right(), format, exif=exif.tobytes()[:length])).size == (128, 64)


@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "shown"),
    [
        (1, 13, (200, 100, 50), (200, 100, 50)),
        (12, 13, (200, 100, 50), (215, 93, 31)),  # Display P3.
        (9, 13, (160, 120, 100), (181, 113, 96)),  # BT.2020.
        (9, 16, (97, 97, 97), (101, 101, 101)),  # PQ: 26 nits, a grey card.
        (9, 18, (97, 97, 97), (101, 101, 101)),  # HLG: the same.
    ],
)
def test_colours_that_heic_names_by_code_are_converted(primaries, transfer, stored, shown):
    codes = {"color_primaries": primaries, "transfer_characteristics": transfer, "matrix_coefficients": 6}
    content = encoded(Image.new("RGB", (64, 64), stored), "HEIF", quality=95, full_range_flag=1, **codes)
    assert result(content).getpixel((32, 32)) == pytest.approx(shown, abs=4)
