import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from cmb.durability import backups, repair
from cmb.errors import ConflictError
from cmb.runtime import presence
from matching.accounts import erasure
from matching.people import photos
from matching.people.models import Photo, Profile, Status, Token
from tests.people import person

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def backup(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "media"
    repair.rebuild_indexes()
    return tmp_path / "backup.zip"


def photo_of(member):
    key = Photo.objects.create(profile_id=member.pk, state=Photo.State.SHOWN).key
    return default_storage.save(photos.file_name(key), ContentFile(b"picture"))


def test_a_restore_keeps_erasures_and_revocations_and_leaves_no_stray_photo(backup):
    staying, signed_out, erased = person(), person(), person()
    kept = photo_of(staying)
    backups.back_up(backup)
    later = photo_of(staying)
    Token.objects.filter(profile=signed_out.pk).delete()
    erasure.erase_account(erased.pk)
    erasure.finish_erasure(erased.pk)

    backups.restore(backup, replace=True)
    assert [one.request("get", "me/").status_code for one in (staying, signed_out, erased)] == [200, 401, 401]
    assert list(Profile.objects.filter(status=Status.DELETED).values_list("pk", "name")) == [(erased.pk, "")]
    assert (default_storage.exists(kept), default_storage.exists(later)) == (True, False)


def test_a_restore_refuses_a_running_service(backup, monkeypatch, redis):
    monkeypatch.setattr(presence, "RENEWAL_SECONDS", 0.05)
    backups.back_up(backup)
    member = person()
    redis.set(presence.SERVICE, "web 1")
    with presence.announced(presence.SERVICE), pytest.raises(ConflictError, match="Stop them all"):
        backups.restore(backup, replace=True)
    assert Profile.objects.filter(pk=member.pk).exists()
