"""Opens a PDF with pypdf, without its logging and within bounds on memory."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import pypdf
from pypdf.errors import DependencyError, LimitReachedError

from perdure import limits
from perdure.builds.validators.faults import CannotValidate, invalid_on_error
from perdure.builds.validators.reading import BoundedReader, File

# pypdf logs each oddity, often with a piece of the file, and has no setting for one reader.
logging.getLogger("pypdf").addHandler(logging.NullHandler())
logging.getLogger("pypdf").propagate = False


class PdfDocument:
    def __init__(self, source: BoundedReader, strict: bool) -> None:
        self._source = source
        self.reader = pypdf.PdfReader(source, strict=strict)
        # Past the cross-reference table, strictness refuses much that every viewer shows.
        self.reader.strict = False
        if self.reader.is_encrypted and not self.reader.decrypt(""):
            raise CannotValidate("it is encrypted")

    def release_objects(self, *_: object) -> None:
        """Empties the reader's cache, which would keep every object that it has read, pictures included."""
        if self._source.served > limits.MIB:
            self._source.served = 0
            self.reader.resolved_objects.clear()


@contextmanager
def opened(file: File, *, strict: bool) -> Iterator[PdfDocument]:
    most = limits.PDF_STREAM_BYTES
    source = BoundedReader(file, most, "a part that must be read whole")
    with (
        invalid_on_error("its cross-reference table or one of its objects is damaged"),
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
            yield PdfDocument(source, strict)
        except DependencyError:
            raise CannotValidate(
                "it is encrypted or compressed in a way that pypdf alone cannot read"
            ) from None
        except LimitReachedError:
            raise CannotValidate("a part of it is too large or too intricate to read") from None
        finally:
            source.raise_if_refused()
