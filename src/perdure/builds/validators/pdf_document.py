"""pypdf, kept quiet and within bounds."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import pypdf
from pypdf.errors import DependencyError, LimitReachedError

from perdure import limits
from perdure.builds.validators.faults import Unavailable, blaming
from perdure.builds.validators.reading import File, Rationed

# pypdf logs each oddity, often with a piece of the file, and has no setting for one reader.
logging.getLogger("pypdf").addHandler(logging.NullHandler())
logging.getLogger("pypdf").propagate = False


class Document:
    def __init__(self, source: Rationed, strict: bool) -> None:
        self._source = source
        self.reader = pypdf.PdfReader(source, strict=strict)
        # Past the cross-reference table, strictness refuses much that every viewer shows.
        self.reader.strict = False
        if self.reader.is_encrypted and not self.reader.decrypt(""):
            raise Unavailable("it is encrypted")

    def lighten(self, *_: object) -> None:
        """The reader keeps every object that it has read, pictures included."""
        if self._source.served > limits.MIB:
            self._source.served = 0
            self.reader.resolved_objects.clear()


@contextmanager
def opened(file: File, *, strict: bool) -> Iterator[Document]:
    most = limits.PDF_STREAM_BYTES
    source = Rationed(file, most, "a part that must be read whole")
    with (
        blaming("its cross-reference table or one of its objects is damaged"),
        pypdf.apply_configuration(
            maximum_declared_stream_length=2**63,
            array_based_stream_maximum_output_length=most,
            brotli_maximum_output_length=most,
            lzw_maximum_output_length=most,
            run_length_maximum_output_length=most,
            zlib_maximum_output_length=most,
            jbig2dec_binary=None,
        ),
    ):
        try:
            yield Document(source, strict)
        except DependencyError:
            raise Unavailable("it is encrypted or compressed in a way that pypdf alone cannot read") from None
        except LimitReachedError:
            raise Unavailable("a part of it is too large or too intricate to read") from None
        finally:
            source.raise_if_refused()
