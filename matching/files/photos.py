"""Loading photos from a list of files. They are checked and re-encoded as uploads are, and a removed one stays so."""

import pickle
from pathlib import Path

from cmb.batch.batch import Batch
from cmb.batch.columns import Integer, Text
from cmb.batch.workers import map_in_threads
from cmb.errors import ConflictError, DomainError, NotFoundError
from matching.people import images, photos
from matching.people.ids import profile_column, resolve_profiles
from matching.people.models import Photo

# Checking a picture means re-encoding it. This many results wait on disk (about 1 GiB); the rest are made again.
KEPT_PREPARED = 4000

COLUMNS = (
    profile_column(),
    Text("file", aliases=["path", "photo"], max_length=1024),
    Integer("position", required=False, minimum=0),
)


def validate(batch: Batch, *, root: Path, ids: str | None) -> None:
    resolve_profiles(batch, "profile_id", ids=ids)
    batch.reject("contains(file, '://')", "file", "is an address: download the pictures, and list their paths")
    root = root.resolve()
    inspected = ([_inspect(root, name) for name in names] for names in batch.distinct("SELECT file FROM rows"))
    batch.add_table("files", dict.fromkeys(("file", "path", "digest", "fault"), "VARCHAR"), inspected)
    batch.replace_rows("FROM rows JOIN files USING (file)")
    batch.reject_found("SELECT _line, file, fault FROM rows WHERE fault IS NOT NULL", "file")
    batch.unique("profile_id_pk", "digest", compare=[])
    extra = f"""_line IN (SELECT _line FROM rows
        QUALIFY row_number() OVER (PARTITION BY profile_id_pk ORDER BY position, _line) > {photos.MOST_PHOTOS})"""
    batch.reject(extra, "file", f"is one too many: a profile has up to {photos.MOST_PHOTOS} photos")

    arrived = Photo.objects.exclude(state=Photo.State.ARRIVING).values_list("profile", "source_digest")
    known = (list(arrived.filter(profile__in=some)) for some in batch.distinct("SELECT profile_id_pk FROM rows"))
    batch.add_table("known", {"pk": "INTEGER", "digest": "VARCHAR"}, known)
    batch.skip("(profile_id_pk, digest) IN (SELECT (pk, digest) FROM known)", "already loaded, or removed since")
    _check_pictures(batch)


def _inspect(root: Path, name: str) -> tuple[str, str | None, str | None, str | None]:
    """The name, then its path and digest or else its fault."""
    path = (root / name.replace("\\", "/")).resolve()
    if not path.is_relative_to(root):
        return name, None, None, "is outside the folder of pictures: pass --root"
    try:
        if not path.is_file():
            return name, None, None, "is not a file in the folder of pictures (see --root)"
        return name, str(path), images.digest_of(_read(path)), None
    except OSError as error:
        return name, None, None, f"cannot be read: {error.strerror}"


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(images.LARGEST_FILE + 1)


def _check_pictures(batch: Batch) -> None:
    def check(chunk: list[tuple[str, str, bool]]) -> list[tuple[str, str]]:
        faults = []
        for digest, path, keep in chunk:
            try:
                prepared = images.prepare(_read(Path(path)))
            except DomainError as error:
                faults.append((digest, f"is refused. {error.message}"))
            else:
                if keep:
                    (batch.scratch / digest).write_bytes(pickle.dumps(prepared))
        return faults

    query = f"SELECT digest, min(path), row_number() OVER () <= {KEPT_PREPARED} FROM rows GROUP BY digest"
    faults = map_in_threads(check, batch.chunks(query, 8, label="Checking"))
    batch.add_table("refused", {"digest": "VARCHAR", "cause": "VARCHAR"}, faults)
    batch.reject_found("SELECT _line, file, cause FROM rows JOIN refused USING (digest)", "file")


def write(batch: Batch) -> None:
    def prepare(chunk: list[tuple[int, str, str]]) -> tuple[int, images.Prepared]:
        ((person, digest, path),) = chunk
        kept = batch.scratch / digest
        return person, pickle.loads(kept.read_bytes()) if kept.exists() else images.prepare(_read(Path(path)))

    query = "SELECT profile_id_pk, digest, path FROM rows ORDER BY profile_id_pk, position, _line"
    for person, prepared in map_in_threads(prepare, batch.chunks(query, 1)):
        try:
            photos.add_prepared(person, prepared)
        except ConflictError, NotFoundError:
            batch.count("skipped: the member has no room for it, or has left", 1)
        else:
            batch.count("created", 1)
