"""Refusals. Each message names its cause, for the person who made the request."""


class RefusalError(Exception):
    """A request that was understood and turned down. Nothing was changed."""


class UnauthenticatedError(RefusalError):
    """No valid token."""


class ForbiddenError(RefusalError):
    """A valid token that may not do this."""


class NotFoundError(RefusalError):
    """No such thing, or not the caller's."""


class ConflictError(RefusalError):
    """At odds with the present state."""


class TooLargeError(RefusalError):
    """Past a stated limit."""


class TooManyError(RefusalError):
    """Too many tries for now."""

    def __init__(self, cause: str, retry_after: int) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class InvalidError(RefusalError):
    """Wrong whatever the state."""


class UnavailableError(RefusalError):
    """Another service, which this needs, cannot be used just now."""


class BusyError(RefusalError):
    """A job has made part of a change to the project, and this needs all of it or none."""


class EncoderError(ConflictError):
    """A pretrained model that cannot be used."""


def one_line(error: BaseException) -> str:
    """A library's error, short enough to quote."""
    return " ".join(str(error).split())[:300] or type(error).__name__
