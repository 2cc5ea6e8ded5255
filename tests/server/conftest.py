import subprocess

import pytest

from support.project import until


@pytest.fixture
def serve(project):
    """Starts the real command, and gives its process. What it says is in `process.log`."""
    started = []

    def start(*words, env=None, **options):
        log, kept = project.root / f"server-{len(started)}.log", project.env
        project.env = kept | {"PERDURE_TOKEN": "t" * 32} | (env or {})
        with log.open("wb") as file:
            process = project.spawn(
                "serve", "--port", "0", *words, stdout=subprocess.DEVNULL, stderr=file, **options
            )
        project.env, process.log = kept, log
        started.append(process)
        until(lambda: "listening on" in log.read_text() or process.poll() is not None, "the server")
        return process

    yield start
    for process in started:
        process.terminate()
    for process in started:
        project.write("go", "")
        process.wait(60)
        assert "Traceback" not in process.log.read_text()
        assert "cannot go on" not in process.log.read_text()
