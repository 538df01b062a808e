"""Errors that services raise. The API gives each its status and stable code."""

from django.core.exceptions import ValidationError


class DomainError(Exception):
    status = 400
    code = "invalid"
    message = "The request is not valid."

    def __init__(
        self,
        message: str = "",
        *,
        code: str = "",
        field: str = "",
        field_code: str = "",
        retry_after: int = 0,
        details: object = None,
    ) -> None:
        self.details = details
        self.message = message or self.message
        self.code = code or self.code
        self.field = field
        self.field_code = field_code or self.code
        self.retry_after = retry_after
        super().__init__(self.message)


class ForbiddenError(DomainError):
    status = 403
    code = "forbidden"
    message = "You may not do this."


class NotFoundError(DomainError):
    """Raised alike for what does not exist and for what the caller may not see."""

    status = 404
    code = "not_found"
    message = "Not found."


class ConflictError(DomainError):
    status = 409
    code = "conflict"
    message = "This conflicts with an earlier request."


class GoneError(DomainError):
    status = 410
    code = "gone"
    message = "This is no longer available."


class TooLargeError(DomainError):
    status = 413
    code = "too_large"
    message = "The request is too large."


class ThrottledError(DomainError):
    status = 429
    code = "throttled"
    message = "Too many requests."


class UnavailableError(DomainError):
    status = 503
    code = "unavailable"
    message = "The service is briefly unavailable. Try again."


class OverloadedError(UnavailableError):
    message = "The server is busy. Try again."

    def __init__(self) -> None:
        super().__init__(retry_after=1)


class StorageDownError(Exception):
    """The bucket does not answer. It is no `DomainError`, which a loader would hold against one row."""


def invalid_choice(message: str) -> ValidationError:
    """For a model field's validator. In a list, or the field would put its own words in the place of these."""
    return ValidationError([ValidationError(message, "invalid_choice")])
