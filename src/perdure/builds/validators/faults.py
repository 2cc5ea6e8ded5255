"""The errors by which a validator rejects a file. The messages are ours, because a library's may quote it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class ValidationFault(Exception):
    """Its arguments are the messages."""


class InvalidContent(ValidationFault):
    """The content is at fault."""


class CannotValidate(ValidationFault):
    """The content may be sound, but we cannot tell."""


@contextmanager
def invalid_on_error(cause: str) -> Iterator[None]:
    """Turns whatever a library raises into InvalidContent with this `cause`, unless the disk has failed."""
    try:
        yield
    except ValidationFault:
        raise
    except Exception as error:
        # Decoders raise OSError with no number, and a seek to a nonsensical offset gives these two.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL, errno.EOVERFLOW):
            raise
        raise InvalidContent(cause) from None
