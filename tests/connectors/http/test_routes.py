"""Which requests go past the proxy, and whose certificates are trusted."""

import shutil
import subprocess

import httpx
import pytest

from perdure.connectors.http.routes import is_exempt
from support.servers import Server, reply


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "others"),
    [
        ("*", "a.example 10.0.0.1 [::1]", ""),
        ("", "", "a.example localhost"),
        (".Example.com., other", "example.com a.example.com example.com. other", "badexample.com com"),
        ("10.0.0.0/8 192.168.1.7/24", "10.2.3.4 192.168.1.1:81", "11.0.0.1 10.example [::1]"),
        ("0.0.1, 127.0.0.0/99", "", "127.0.0.1"),
        ("[::1]", "[::1] [0:0::1]:81", "[::2] 127.0.0.1"),
        ("::1,fd00::/8", "[::1] [fd12::3]", "[fe80::1]"),
        ("a.example:81,[::1]:80", "a.example:81 [::1]", "a.example [::1]:81"),
    ],
)
def test_no_proxy(no_proxy, exempt, others):
    hosts = f"{exempt} {others}".split()
    assert [each for each in hosts if is_exempt(httpx.URL(f"http://{each}/"), no_proxy)] == exempt.split()


@pytest.mark.parametrize(
    ("no_proxy", "body"), [("[::1],127.0.0.0/8", "direct"), ("[::1],10.0.0.0/8", "proxy")]
)
def test_fetch_goes_by_the_runs_variables(project, no_proxy, body):
    with Server(reply(200, "direct")) as server, Server(reply(200, "proxy")) as proxy:
        project.env |= {"http_proxy": proxy.url, "no_proxy": no_proxy}
        assert project.start(f'<Fetch url="{server.url}" as="r" />{{r.body}}').out == body


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_the_file_and_the_folder_of_roots_both_count(project):
    folder = project.dir / "roots"
    folder.mkdir()
    in_file, in_folder = project.dir / "a.pem", folder / "b.pem"
    for pem in (in_file, in_folder):
        command = f"openssl req -x509 -nodes -newkey ed25519 -subj /CN={pem.stem}"
        command += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*command.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", folder], check=True, capture_output=True)
    project.env |= {"SSL_CERT_FILE": str(in_file), "SSL_CERT_DIR": str(folder), "no_proxy": "*"}
    with Server(reply(200), certificate=in_file) as one, Server(reply(200), certificate=in_folder) as other:
        assert project.start(f'<Fetch url="{one.url}" /><Fetch url="{other.url}" />').status == "completed"
        project.env["SSL_CERT_FILE"] = "absent.pem"
        assert "SSL_CERT_FILE names absent.pem" in project.start(id="second").failure.message
