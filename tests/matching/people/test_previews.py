"""Photos' sizes and placeholders, and the forms that bring them."""

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image

from matching.people import blurhash, jobs, photos
from matching.people.models import Photo, Profile, Status
from tests.matching.people.pictures import encoded, picture, upload
from tests.people import crowd, person

pytestmark = pytest.mark.usefixtures("town")


@pytest.fixture(autouse=True)
def _storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path


def previews(profile):
    return [(photo["width"], photo["height"], photo["blurhash"]) for photo in profile["photos"]]


def test_the_hash_is_that_of_the_reference_encoder():
    pixels = bytes(level for y in range(32) for x in range(32) for level in (x * 8, y * 8, x * y % 256))
    assert blurhash.encode(Image.frombytes("RGB", (32, 32), pixels)) == "TxH2cZ2mwtl[WAjvgFflfTnhWrjv"


def test_a_photo_has_its_upright_size_and_its_hash_wherever_it_appears():
    owner, viewer = crowd(2)
    (turned := Image.Exif())[0x0112] = 6
    added = [upload(owner, one).json() for one in (encoded(Image.new("RGB", (2000, 1000)), exif=turned), picture())]
    first, second = previews({"photos": added})
    assert (first[:2], second[:2], len(first[2])) == ((720, 1440), (60, 40), 28)
    assert first[2] != second[2]
    assert previews({"photos": [upload(owner, picture()).json()]}) == [second]
    assert previews(viewer.get("feed/")["results"][0]) == previews(owner.get("me/")) == [first, second]
    ordered = owner.request("put", "me/photos/order/", {"keys": [added[1]["key"], added[0]["key"]]}).json()
    assert previews(ordered) == [second, first]

    photos.remove_photo(owner.pk, added[0]["key"])
    assert previews(owner.get("me/")) == [second]
    assert first[2] not in Profile.objects.get(pk=owner.pk).photo_previews_json


def test_a_job_reads_the_photos_that_have_no_preview_and_gets_past_lost_files():
    owner = person()
    whole, lost, damaged = (upload(owner, picture(shade)).json() for shade in range(3))
    default_storage.delete(photos.file_name(lost["key"]))
    default_storage.delete(photos.file_name(damaged["key"]))
    default_storage.save(photos.file_name(damaged["key"]), ContentFile(b"\xff\xd8\xff"))
    Photo.objects.update(needs_preview=True)
    Profile.objects.update(photo_previews_json="{}")
    assert previews(owner.get("me/")) == [(None, None, None)] * 3

    Profile.objects.update(status=Status.BANNED)
    jobs.add_missing_previews.handler()
    Profile.objects.update(status=Status.ACTIVE)
    found, *others = previews(owner.get("me/"))
    assert (found[:2], len(found[2]), others) == ((60, 40), 28, [(None, None, None)] * 2)
    assert found[2][:4] == whole["blurhash"][:4]
    assert not Photo.objects.filter(needs_preview=True)


def send_form(member, *parts, end=b"--edge--\r\n", kind="multipart/form-data; boundary=edge"):
    body = b"".join(b"--edge\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % part for part in parts)
    return member.client.generic("POST", "/api/v1/me/photos/", body + end, kind)


@pytest.mark.parametrize("more", [b"", b'; filename=""', b'; filename=".."', b'; filename="a.png"'])
def test_an_upload_needs_no_file_name(more):
    large = encoded(Image.new("RGB", (1000, 1000)), "PNG", compress_level=0)  # Past Django's limit for a text.
    assert send_form(person(), (b'name="file"' + more, large)).json()["width"] == 1000


@pytest.mark.parametrize(
    ("parts", "options", "code", "fields"),
    [
        ([], {}, "invalid", {"file": ["required"]}),
        ([(b'name="file"', b"")], {}, "invalid", {"file": ["blank"]}),
        ([(b'name="photo"', b"x")], {}, "invalid", {"photo": ["unknown_field"]}),
        ([(b'name="file"', b"x")], {}, "bad_image", {"file": ["bad_image"]}),
        ([(b'name="file"', picture())], {"end": b""}, "parse_error", {}),
        ([(b'name="file"', picture())], {"kind": "multipart/form-data"}, "parse_error", {}),
        ([(b'name="file"', b"x" * 100)] * 101, {}, "too_large", {}),
        ([(b'name="note"', b"x" * 70_000)], {}, "too_large", {}),
    ],
)
def test_a_faulty_form_is_refused_by_its_cause(parts, options, code, fields):
    error = send_form(person(), *parts, **options).json()["error"]
    assert (error["code"], error["field_codes"]) == (code, fields)
