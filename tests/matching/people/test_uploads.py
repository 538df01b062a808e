from io import BytesIO

import pytest
from PIL import Image

from cmb.errors import DomainError
from matching.people import images, uploads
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
