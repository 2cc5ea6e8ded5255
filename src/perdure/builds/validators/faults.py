"""How a validator says no. The messages are our own, because a library's may quote the file."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class Fault(Exception):
    pass


class Invalid(Fault):
    """The content is at fault."""


class Unavailable(Fault):
    """The content may be sound, but we cannot tell."""


@contextmanager
def blaming(cause: str) -> Iterator[None]:
    """Takes whatever a library throws for a fault of the content, unless the disk has failed."""
    try:
        yield
    except Fault:
        raise
    except Exception as error:
        # Decoders raise OSError with no number, and a seek to a nonsensical offset gives these two.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL, errno.EOVERFLOW):
            raise
        raise Invalid(cause) from None
