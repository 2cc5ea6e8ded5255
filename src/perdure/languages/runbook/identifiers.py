"""What a binding, a step and a slot may be called."""

import re

from perdure.languages.runbook.references import IDENTIFIER
from perdure.lazy_regex import lazily

_RESERVED = lazily(
    "arguments|await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|eval|export"
    "|extends|false|finally|for|function|if|implements|import|in|instanceof|interface|let|new|null|package"
    "|private|protected|public|return|static|super|switch|this|throw|true|try|typeof|var|void|while|with|yield"
)


def binding_fault(name: object) -> str | None:
    if not isinstance(name, str) or not re.fullmatch(IDENTIFIER, name):
        return 'a binding\'s name is a JavaScript identifier in quotes, such as "result"'
    return (
        f"{name} is reserved in JavaScript, and cannot name a binding" if _RESERVED.fullmatch(name) else None
    )


def id_fault(name: object) -> str | None:
    if isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        return None
    return "an id or a slot is literal text: a letter, then letters, digits, _ or -"
