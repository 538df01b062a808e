import errno
from io import BytesIO

import pytest
from django.core.files.storage import FileSystemStorage
from PIL import Image

from cmb.errors import DomainError, TooLargeError
from matching.people import images, uploads
from matching.people.models import Photo
from tests.matching.people.pictures import encoded, picture, upload
from tests.people import person

LARGE = encoded(Image.new("1", (2100, 2100)), "PNG")


def test_a_heavy_picture_is_decoded_in_another_process_to_the_same_result(monkeypatch):
    expected = images.prepare(LARGE)
    monkeypatch.setattr(images, "prepare", lambda _: pytest.fail("It was decoded here."))
    assert uploads.prepare(BytesIO(LARGE)) == expected


def test_its_refusal_comes_back_whole():
    with pytest.raises(DomainError, match="damaged") as refused:
        uploads.prepare(BytesIO(LARGE[:200]))
    assert (refused.value.code, refused.value.field) == ("bad_image", "file")


def test_heavy_pictures_take_turns_while_light_ones_go_on(town, monkeypatch):
    monkeypatch.setattr(uploads.HEAVY, "wait_seconds", 0)
    member = person()
    with uploads.HEAVY.taken():
        assert (upload(member, LARGE).status_code, upload(member, picture()).status_code) == (503, 201)


def test_a_full_disk_is_a_503_that_leaves_no_photo(town, monkeypatch):
    def save(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(FileSystemStorage, "_save", save)
    assert (upload(person(), picture()).status_code, Photo.objects.count()) == (503, 0)


def test_a_tiny_webp_of_vast_size_is_refused():
    content = bytearray(encoded(Image.new("RGB", (64, 64)), "WEBP", lossless=True))
    content[21:25] = (7199 << 14 | 7199).to_bytes(4, "little")
    with pytest.raises(TooLargeError, match="too much memory"):
        uploads.prepare(BytesIO(content))
