"""Chooses a request's proxy and the certificates that it trusts, from the same variables as curl."""

import functools
import ipaddress
import re
import ssl
import threading
from collections.abc import Mapping

import httpx

_trust_lock = threading.Lock()


def proxy_for(url: httpx.URL, environment: Mapping[str, str]) -> httpx.Proxy | None:
    def setting(kind: str) -> str:
        return environment.get(f"{kind}_proxy") or environment.get(f"{kind.upper()}_PROXY", "")

    address = setting(url.scheme) or setting("all")
    if not address or is_exempt(url, setting("no")):
        return None
    context = tls_context(environment) if address.startswith("https:") else None
    try:
        return httpx.Proxy(address if "://" in address else f"http://{address}", ssl_context=context)
    except (httpx.InvalidURL, ValueError):
        raise ValueError("the URL of the proxy is not valid") from None


def is_exempt(url: httpx.URL, no_proxy: str) -> bool:
    """Beyond what curl takes, an IPv6 address may stand in brackets, and an entry may have a port."""
    if no_proxy.strip() == "*":
        return True
    host, port = url.raw_host.decode().lower().rstrip("."), url.port or (443 if url.scheme == "https" else 80)
    for entry in no_proxy.lower().replace(",", " ").split():
        if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", entry):
            if int(with_port[2]) != port:
                continue
            entry = with_port[1]
        if _covers(entry.replace("[", "").replace("]", ""), host):
            return True
    return False


def _covers(entry: str, host: str) -> bool:
    """A name is never looked up, so only an address matches an address, and only a name a domain."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".endswith(f".{entry.strip('.')}")
    try:
        return address in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return False


def tls_context(environment: Mapping[str, str]) -> ssl.SSLContext:
    # Loading the roots takes tens of milliseconds, and with a cache alone every thread would do it.
    with _trust_lock:
        return _context(environment.get("SSL_CERT_FILE") or None, environment.get("SSL_CERT_DIR") or None)


@functools.cache
def _context(file: str | None, folders: str | None) -> ssl.SSLContext:
    """The file replaces the usual roots, and the folders add to either."""
    try:
        context = (
            ssl.create_default_context(cafile=file) if file else httpx.create_ssl_context(trust_env=False)
        )
    except OSError as error:
        why = "it holds no certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ValueError(f"SSL_CERT_FILE names {file}, which cannot be used: {why}") from None
    if folders:
        context.load_verify_locations(capath=folders)
    return context
