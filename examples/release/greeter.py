"""A small library, for the runbook beside it to release."""

__version__ = "1.3.2"


def greet(name: str) -> str:
    return f"Hello, {name.strip() or 'world'}!"
