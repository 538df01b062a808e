"""Drawn stand-ins for photos."""

import colorsys
import io
import json
from collections.abc import Sequence

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image, ImageDraw

from matching.people import images
from matching.people.models import Photo, Profile
from matching.people.photos import file_name

VARIETIES = 24


def add_pictures(people: Sequence[Profile]) -> None:
    drawn = [images.prepare(_draw(number / VARIETIES)) for number in range(VARIETIES)]
    photos = []
    for person in people:
        picture = drawn[person.pk * 7 % VARIETIES]
        photo = Photo(profile=person, state=Photo.State.SHOWN, source_digest=picture.source_digest, needs_preview=False)
        photos.append(photo)
        for size, content in picture.files.items():
            default_storage.save(file_name(photo.key, size), ContentFile(content))
        person.photo_keys, person.photo_previews_json = photo.key, json.dumps({photo.key: picture.preview})
    Photo.objects.bulk_create(photos, batch_size=500)
    Profile.objects.bulk_update(people, ["photo_keys", "photo_previews_json"], batch_size=200)


def _draw(hue: float) -> bytes:
    def colour(turn: float, lightness: float) -> tuple[int, ...]:
        return tuple(round(255 * part) for part in colorsys.hls_to_rgb((hue + turn) % 1, lightness, 0.55))

    picture = Image.new("RGB", (360, 480), colour(0, 0.85))
    pen = ImageDraw.Draw(picture)
    pen.ellipse((40, 300, 320, 640), fill=colour(0.5, 0.4))
    pen.ellipse((95, 110, 265, 290), fill=colour(0.08, 0.62))
    for left in (140, 204):
        pen.ellipse((left, 180, left + 16, 196), fill="black")
    pen.arc((140, 195, 220, 255), 20, 160, fill="black", width=5)
    pen.text((12, 12), "invented", fill="black", font_size=22)
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()
