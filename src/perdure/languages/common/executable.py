"""What the files of a bundle tell a run to do, apart from their prose, comments and descriptions."""

import posixpath
from collections.abc import Mapping

from msgspec import Struct

from perdure.definition.canonical_json import sha256
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.yaml import members
from perdure.languages.runbook.executable import Executable
from perdure.languages.runbook.runbook import Runbook
from perdure.languages.workflow import Workflow


class Code(Struct, frozen=True):
    digest: str
    """Stays the same through an edit that cannot change what a run does."""
    text: str
    """What a person is shown of it."""

    @classmethod
    def of(cls, content: bytes) -> "Code":
        """For a file of which every byte counts."""
        digest = sha256(content)
        try:
            return cls(digest, content.decode())
        except UnicodeDecodeError:
            return cls(digest, f"({len(content):,} bytes that are not text, with the digest {digest[:12]})")


def code_of(workflow: Workflow, root: str, sources: Mapping[str, bytes]) -> dict[str, Code]:
    """By logical path, for every file among `sources`. `root` is the path of the entrypoint."""
    found: dict[str, Code] = {}
    data: set[str] = set()
    waiting, seen = [(root, workflow)], {root}
    for path, each in waiting:
        folder = posixpath.dirname(path)
        data.update(posixpath.join(folder, file.path) for file in each.requirements.files)
        if isinstance(each, Runbook):
            executable = Executable(each)
            components = (
                (posixpath.join(folder, name), text) for name, text in executable.components.items()
            )
            for name, text in (path, executable.root), *components:
                # Two workflows may use one component in different ways. The longer text has more values.
                if name not in found or len(text) > len(found[name].text):
                    found[name] = Code.of(text.encode(errors="backslashreplace"))
        else:
            found[path] = _parsed(path, sources[path])
        waiting += [callee for callee in each.callees.items() if callee[0] not in seen]
        seen.update(each.callees)
    return {
        path: found[path] if path in found and path not in data else Code.of(content)
        for path, content in sources.items()
    }


def _parsed(path: str, content: bytes) -> Code:
    """Of a Workfile or a graph."""
    root = members.load(path, content, Report())
    described = [
        root,
        root["workflow"],
        *(each for _, each in root["inputs"].entries()),
        *root["nodes"].items(),
    ]
    for member in described:
        if member.is_mapping:
            member.value.pop("description", None)
    return Code(sha256(ascii(root.value).encode()), content.decode(errors="replace"))
