import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from PIL import Image

from matching.files import photos as loader
from matching.people.models import Photo, Profile
from matching.people.photos import file_name, remove_photo

HEADER = "profile_id,file,position\n"


@pytest.fixture(autouse=True)
def pictures(tmp_path):
    """1.jpg to 7.jpg, each as many tens of pixels wide."""
    exif = Image.Exif()
    exif[0x010F] = "Camera"
    for n in range(1, 8):
        Image.new("RGB", (n * 10, 10)).save(tmp_path / f"{n}.jpg", exif=exif)


def shown(person):
    widths = []
    for key in Profile.objects.get(pk=person).photo_keys.split():
        with default_storage.open(file_name(key)) as file, Image.open(file) as image:
            assert not image.getexif()
            widths.append(image.width // 10)
    return widths


def test_photos_come_in_order_and_a_removed_one_stays_away(load, keys, monkeypatch):
    monkeypatch.setattr(loader, "KEPT_PREPARED", 2)
    text = HEADER + "a,1.jpg,3\na,2.jpg,1\na,3.jpg,2\na,./3.jpg,4\nb,1.jpg,\n"
    assert "4 created" in load("photos", text)
    assert (shown(keys["a"]), shown(keys["b"])) == ([2, 3, 1], [1])
    remove_photo(keys["a"], Profile.objects.get(pk=keys["a"]).photo_keys.split()[0])
    assert "4 skipped: already loaded, or removed since" in load("photos", text)
    assert shown(keys["a"]) == [3, 1]


def test_every_picture_is_checked_before_any_is_stored(load, run, keys, tmp_path):
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "7.jpg").read_bytes()[:-12])
    bad = "b,cut.jpg,\nb,none.jpg,\nb,../1.jpg,\nb,https://example.com/1.jpg,\n"
    with pytest.raises(CommandError, match="5 of 11 rows"):
        load("photos", HEADER + bad + "".join(f"a,{n}.jpg,\n" for n in range(1, 8)))
    for cause in ("damaged", "is not a file", "is outside", "is an address", '"7.jpg" is one too many'):
        assert cause in run.output
    assert not Photo.objects.exists()
