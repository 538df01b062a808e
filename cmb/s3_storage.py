"""The storage for CMB_S3_BUCKET. It needs the extra `s3`."""

from typing import Any

from botocore.config import Config
from botocore.exceptions import ConnectionError as CannotConnectError
from botocore.exceptions import HTTPClientError
from botocore.session import Session
from storages.backends import s3  # type: ignore[import-untyped]

from cmb.config import environment
from cmb.errors import StorageDownError


class S3Storage(s3.S3Storage):  # type: ignore[misc]
    """Links name the bucket's region, as newer regions demand, and no call waits long."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.region_name: str | None = self.region_name or environment.aws_region()
        # With any other style, boto signs links for the global host.
        style = self.addressing_style or (None if self.endpoint_url or _has_own_endpoint() else "virtual")
        ours = Config(
            connect_timeout=3, read_timeout=10, retries={"total_max_attempts": 2}, s3={"addressing_style": style}
        )
        self.client_config: Config = options.get("client_config") or self.client_config.merge(ours)

    def _create_session(self) -> Any:
        session = super()._create_session()
        # Both come after the last retry.
        session.events.register("after-call-error.s3", _raise_if_unreachable)
        session.events.register("after-call.s3", _raise_if_failing)
        return session


def _raise_if_unreachable(exception: Exception, **_: Any) -> None:
    if isinstance(exception, (CannotConnectError, HTTPClientError)):
        raise StorageDownError(f"The bucket did not answer ({type(exception).__name__}).") from exception


def _raise_if_failing(http_response: Any, **_: Any) -> None:
    if http_response.status_code >= 500:
        raise StorageDownError(f"The bucket answered {http_response.status_code}.")


def _has_own_endpoint() -> bool:
    in_environment = environment.text("AWS_ENDPOINT_URL_S3") or environment.text("AWS_ENDPOINT_URL")
    return bool(in_environment or {"endpoint_url", "services"} & Session().get_scoped_config().keys())
