"""Gives each invented person a drawn photo."""

import json
from collections.abc import Sequence

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from matching.demo.portraits import draw_portrait
from matching.people import images
from matching.people.models import Photo, Profile
from matching.people.photos import file_name
from matching.people.preferences import GENDERS

VARIETIES = 24


def add_pictures(people: Sequence[Profile]) -> None:
    drawn = [images.prepare(draw_portrait(number, long_hair=number % 2 == 1)) for number in range(VARIETIES)]
    photos = []
    for person in people:
        picture = drawn[(person.pk * 10 + (person.gender == GENDERS["woman"])) % VARIETIES]
        photo = Photo(profile=person, state=Photo.State.SHOWN, source_digest=picture.source_digest, needs_preview=False)
        photos.append(photo)
        for size, content in picture.files.items():
            default_storage.save(file_name(photo.key, size), ContentFile(content))
        person.photo_keys, person.photo_previews_json = photo.key, json.dumps({photo.key: picture.preview})
    Photo.objects.bulk_create(photos, batch_size=500)
    Profile.objects.bulk_update(people, ["photo_keys", "photo_previews_json"], batch_size=200)
