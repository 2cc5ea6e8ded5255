"""Real Chromium, driven by Playwright, that reaches loopback and nothing else."""

import contextlib
import shutil

import pytest

from perdure.web import urls

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 667}

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET) as browser,
    ):
        yield browser


@contextlib.contextmanager
def tab(browser, server, name="Ann", **options):
    """Signed in, if there is a `name`. An error of the script, or a breach of the page's policy, fails."""
    faults = []
    with browser.new_context(**{"base_url": server.url, "viewport": DESKTOP} | options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        if name:
            page.goto(urls.with_query(urls.SIGN_IN, token=server.token, name=name))
        yield page
    assert faults == []
