"""s3:// addresses. Credentials, region and endpoint come from the usual AWS_* variables and files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cmb.batch.problems import BadFile
from cmb.config import environment

SCHEMES = ("s3://", "s3a://")


def is_address(source: str | Path) -> bool:
    return isinstance(source, str) and source.startswith(SCHEMES)


def download(address: str, target: Path) -> None:
    """Copy one object to the file `target`, or all objects under a prefix to the folder `target`."""
    with _bucket(address) as (bucket, key):
        folder = key.rstrip("/") + "/" if key else ""
        keys = [item.key for item in bucket.objects.filter(Prefix=folder) if not item.key.endswith("/")]
        if not keys:
            bucket.download_file(key, str(target))
        for name in keys:
            file = target / name.removeprefix(folder)
            if not file.resolve().is_relative_to(target.resolve()):
                raise BadFile(f"The key {name!r} points outside its folder.")
            file.parent.mkdir(parents=True, exist_ok=True)
            bucket.download_file(name, str(file))


def upload(file: Path, address: str) -> None:
    with _bucket(address) as (bucket, key):
        bucket.upload_file(str(file), key)


@contextmanager
def _bucket(address: str) -> Iterator[tuple[Any, str]]:
    try:
        import boto3
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        raise BadFile("s3:// addresses need the s3 extra: pip install 'cmb[s3]'") from None
    name, _, key = address.partition("://")[2].partition("/")
    try:
        yield boto3.Session(region_name=environment.aws_region()).resource("s3").Bucket(name), key
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise BadFile(f"S3: {error}") from error
