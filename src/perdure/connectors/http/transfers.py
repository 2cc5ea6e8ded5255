"""The files of an HTTP exchange: one that is sent as its body, and one that the answer is saved to."""

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import httpx

from perdure import limits
from perdure.connectors import files
from perdure.connectors.http import bodies
from perdure.definition.canonical_json import JsonObject

_PIECE = 256 * limits.KIB


class UnusableFile(Exception):
    pass


class _NotKept(Exception):
    pass


class Upload:
    """Each iteration gives the file from its start, so that a redirect can send it again."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.size = os.fstat(file.fileno()).st_size
        self._file = file
        self._name = name

    def __iter__(self) -> Iterator[bytes]:
        with _named_errors("send", self._name):
            for offset in range(0, self.size, _PIECE):
                wanted = min(_PIECE, self.size - offset)
                if len(piece := os.pread(self._file.fileno(), wanted, offset)) < wanted:
                    raise OSError(errno.EIO, "it has become shorter meanwhile")
                yield piece


class Download:
    """A staged file, which replaces the real one only if `keep` is called."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.is_kept = False
        self._file = file
        self._name = name

    def receive(self, response: httpx.Response, is_wanted: Callable[[], bool]) -> None:
        # Servers often label a .gz file as packed for the journey, though it is to stay packed.
        is_archive = self._name.endswith((".gz", ".tgz")) and "gzip" in response.headers.get(
            "content-encoding", ""
        )
        bodies.copy_pieces(
            response.iter_raw() if is_archive else bodies.unpacked(response), self._write, is_wanted
        )

    def keep(self) -> None:
        self.is_kept = True

    def _write(self, piece: bytes) -> None:
        with _named_errors("save to", self._name):
            self._file.write(piece)


@contextlib.contextmanager
def opened(
    request: JsonObject, directory: Path | None, key: str
) -> Iterator[tuple[Upload | None, Download | None]]:
    """Opens the files before anything is sent, so that a wrong path leaves no write in doubt.

    Raises UnusableFile.
    """

    def located(name: str) -> Path:
        if directory is None:
            raise OSError(errno.ENOENT, "the run's directory is not on this machine")
        return Path(os.path.realpath(directory / name))

    upload = download = None
    with contextlib.ExitStack() as stack:
        if name := request.get("body_file"):
            with _named_errors("send", name):
                files.check_regular((path := located(name)).stat())
                upload = Upload(stack.enter_context(path.open("rb")), name)
        if name := request.get("save_to"):
            download = stack.enter_context(_downloading(name, located, key))
        yield upload, download


@contextlib.contextmanager
def _downloading(name: str, located: Callable[[str], Path], key: str) -> Iterator[Download]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.suppress(_NotKept))
        with _named_errors("save to", name):
            download = Download(stack.enter_context(files.replacing(located(name), key)), name)
        yield download
        if not download.is_kept:
            raise _NotKept
        with _named_errors("save to", name):
            stack.close()


@contextlib.contextmanager
def _named_errors(verb: str, name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnusableFile(f"Cannot {verb} {name}: {error.strerror}") from None
