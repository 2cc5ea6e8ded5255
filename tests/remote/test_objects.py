"""The object store, in a directory and at a server that answers as S3 does without s3:ListBucket."""

import email.utils
import http.server
import io
import os
import threading
import time

import pytest

from perdure.definition.canonical_json import sha256
from perdure.remote import messages
from perdure.remote import objects as module
from perdure.remote.encryption import new_key
from perdure.remote.messages import Blob, TransitError
from perdure.remote.objects import Objects

DAY = 24 * 60 * 60


class Bucket(http.server.BaseHTTPRequestHandler):
    def do_PUT(self):
        self.server.kept[self.path] = self.rfile.read(int(self.headers["Content-Length"])), time.time()
        self._answer(200, b"", time.time())

    def do_GET(self):
        self._answer(
            *((200, *self.server.kept[self.path]) if self.path in self.server.kept else (403, b"", 0))
        )

    def do_HEAD(self):
        self.do_GET()

    def _answer(self, status, data, written):
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", f'"{sha256(data)}"')
        self.send_header("Last-Modified", email.utils.formatdate(written, usegmt=True))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def log_message(self, *_):
        pass


@pytest.fixture
def bucket(monkeypatch):
    for name in [each for each in os.environ if each.startswith("AWS_") or each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.kept = {}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION":
            monkeypatch.setenv(name, "test")
        yield server.kept
        server.shutdown()


def test_s3_works_without_the_right_to_list(bucket):
    runner, worker = Objects("s3://bucket/p"), Objects("s3://bucket/p")
    with pytest.raises(TransitError, match="is not the run's object store"):
        worker.require()
    runner.claim()
    worker.require()
    assert worker.read(runner.write(b"content")) == b"content"
    for size in 6, 20_000_000:
        with pytest.raises(TransitError, match="missing or damaged") as raised:
            worker.read(Blob(sha256(b"absent"), size))
        assert raised.value.is_lost


def test_credentials_that_may_read_nothing_do_not_make_a_result_lost(bucket):
    with pytest.raises(TransitError, match="may not read it") as raised:
        Objects("s3://bucket/p").read(Blob(sha256(b"absent"), 6))
    assert not raised.value.is_lost


@pytest.mark.parametrize(
    ("scheme", "says"), [("http://", "set AWS_ALLOW_HTTP=true"), ("", "must begin with")]
)
def test_an_endpoint_that_cannot_be_used_is_named(bucket, monkeypatch, scheme, says):
    monkeypatch.delenv("AWS_ALLOW_HTTP")
    monkeypatch.setenv("AWS_ENDPOINT_URL", os.environ["AWS_ENDPOINT_URL"].replace("http://", scheme))
    with pytest.raises(TransitError, match=rf"\$AWS_ENDPOINT_URL .*{says}"):
        Objects("s3://bucket/p").claim()


def test_an_old_object_in_s3_is_renewed(bucket):
    Objects("s3://bucket/p").write(b"content")
    (key,) = bucket
    bucket[key] = b"content", time.time() - 29 * DAY
    Objects("s3://bucket/p").write(b"content")
    assert bucket[key][1] > time.time() - DAY


@pytest.mark.parametrize("size", [10, 9_000_000])
def test_an_old_file_is_renewed_by_a_new_run_and_by_a_long_one(tmp_path, monkeypatch, size):
    def age_after_writing(objects):
        for path in files:
            os.utime(path, (0, 0))
        objects.claim()
        objects.write(bytes(size))
        return max(time.time() - path.stat().st_mtime for path in files)

    (first := Objects(str(tmp_path))).claim()
    first.write(bytes(size))
    files = [each for each in tmp_path.rglob("*") if each.is_file()]
    assert len(files) == 2
    assert age_after_writing(Objects(str(tmp_path))) < DAY
    monkeypatch.setattr(module, "_FRESH_SECONDS", 0)
    assert age_after_writing(first) < DAY


@pytest.mark.parametrize("size", [0, 1, 8 * 2**20, 8 * 2**20 + 1])
def test_an_encrypted_object_shows_nothing_of_its_content_and_is_checked(tmp_path, size):
    objects, data = Objects(str(tmp_path)), b"x" * size
    objects.put(blob := Blob(sha256(data), size, new_key()), lambda: io.BytesIO(data))
    (path,) = (each for each in tmp_path.rglob("*") if each.is_file())
    assert (objects.read(blob), blob.digest in str(path), b"x" * 16 in path.read_bytes()) == (
        data,
        False,
        False,
    )
    if size:
        path.write_bytes(path.read_bytes()[::-1])
        with pytest.raises(TransitError, match="missing or damaged"):
            objects.read(blob)


def test_a_report_of_the_first_version_is_read_and_its_orders_are_not():
    parcel = messages.envelope_of(b'{"version":1,"body":{"kind":"Done","outcome":{"value":{"exitCode":0}}}}')
    assert parcel.opened(messages.WorkerReport, None).outcome == {"value": {"exitCode": 0}}
    with pytest.raises(TransitError, match="do not work together"):
        parcel.opened(messages.Order, None)
