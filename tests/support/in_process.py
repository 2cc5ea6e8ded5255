"""The `perdure` command inside the test's own process, which is far quicker than starting one."""

import contextlib
import os
import tempfile
from unittest import mock

from perdure.cli.main import _run
from support.project import Result


def call(project, *words):
    """Like `Project.cli`. An exception that the command would have shown as a traceback is raised."""
    with (
        mock.patch.dict(os.environ, project.env, clear=True),
        contextlib.chdir(project.dir),
        _captured(1) as out,
        _captured(2) as err,
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        code = _run([str(word) for word in words])
        return Result(code, _text(out), _text(err))


@contextlib.contextmanager
def _captured(descriptor):
    saved = os.dup(descriptor)
    try:
        with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as file:
            os.dup2(file.fileno(), descriptor)
            yield file
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


def _text(file):
    file.seek(0)
    return file.read()
