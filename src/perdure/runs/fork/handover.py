"""Prepares the files and folders that a fork needs, and finds what the user must be warned of."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from perdure.connectors import files
from perdure.definition.canonical_json import sha256
from perdure.errors import Diagnostic, some_of
from perdure.journal.graph_reports import File
from perdure.journal.models import checked
from perdure.journal.records import ActionEnded
from perdure.runs.fork import inherit
from perdure.runs.fork.inherit import Inheritance
from perdure.runs.replay.soundness import Refusal
from perdure.runs.xmd_sources import NO_INTENTS
from perdure.store.local import disk
from perdure.store.sqlite.paths import RunFiles
from perdure.store.workspace import extract, trees
from perdure.store.workspace.contents import Contents


def prepare_folders(
    new: RunFiles, old: RunFiles | None, plan: Inheritance, tree: trees.Tree, source: Contents
) -> None:
    """Makes the new run's private folders. `old` are the files of the origin, if that is a stored run."""
    with disk.storage_errors():
        for path in inherit.open_folders(plan.events):
            disk.make_folder(folder := new.scratch / os.path.basename(path))
            if original := _intact_folder(path, old, plan):
                shutil.copytree(original, folder, symlinks=True, ignore=_special_files, dirs_exist_ok=True)
        if plan.undecided_changes:
            # As after a crash, these changes are on disk and not in the Workspace until an operator decides.
            on_disk, workspace = dict(tree), new.scratch / "workspace"
            trees.apply(on_disk, plan.undecided_changes)
            disk.make_folder(workspace)
            extract.create((entry for entry in on_disk.values() if entry.path != "/"), source, workspace)


def lost_folders(plan: Inheritance, old: RunFiles | None) -> Iterator[Refusal]:
    """Objects to each open <TempDir> that inherited steps may have filled, and that would be empty."""
    last = plan.last_work.sequence if plan.last_work else 0
    for path, event in inherit.open_folders(plan.events).items():
        if event.sequence < last and not _intact_folder(path, old, plan):
            before = inherit.preceding(plan.events, event)
            advice = "start a new run" if before is event else f"fork before it with --at {before.id}"
            yield Refusal(
                "folder-lost",
                "root",
                f"the <TempDir> at {event.position} would be empty, though the steps that ran with it count"
                f" as done. Pass --force if no later step needs their files; otherwise {advice}",
            )


def _intact_folder(path: str, old: RunFiles | None, plan: Inheritance) -> Path | None:
    """Returns the origin's own folder, if only inherited steps can have changed it."""
    if old is None or plan.repeats or plan.failed:
        return None
    folder = old.scratch / os.path.basename(path)
    return folder if folder.is_dir() else None


def _special_files(folder: str, names: list[str]) -> list[str]:
    """Returns the sockets, pipes and devices among the names, which have no content to copy."""
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if not (path.is_symlink() or path.is_dir() or path.is_file())]


def bring_files(tree: trees.Tree, source: Contents, directory: Path) -> Iterator[Diagnostic]:
    """Writes the inherited files into another directory than the origin had. It overwrites none."""
    for path, entry in tree.items():
        if not entry.manifest:
            continue
        name, content = path[1:], b"".join(source.chunks(entry.manifest)).decode(errors="replace")
        if os.path.lexists(directory / name):
            if files.perform({"path": name}, directory, "").get("content") != content:
                yield _warning("file", f"{name} is not what <File> wrote, and is left as it is")
            continue
        result = files.perform({"path": name, "content": content}, directory, sha256(path.encode()))
        if result["kind"] == "written":
            outcome = "it is now as <File> wrote it, without what commands did to it since"
        else:
            outcome = result["detail"]
        yield _warning("file", f"{name} was missing here; {outcome}")


def warnings(plan: Inheritance, old: RunFiles, *, is_fork: bool, may_repeat: bool) -> Iterator[Diagnostic]:
    if plan.repeats and is_fork:
        headline = "these writes came after the fork's point, and run again if reached:"
        yield _warning("repeats", f"{headline}\n{inherit.listing(plan.repeats)}")
    if may_repeat:
        yield NO_INTENTS
    if shared := sorted(plan.shared_paths):
        named = some_of([path[1:] for path in shared])
        yield _warning(
            "parallel",
            f"these files changed while the failed step ran beside others, and may hold its work: {named}",
        )
    for event in plan.events:
        if isinstance(event, ActionEnded) and _mentions(event, f"/{old.scratch.name}/"):
            yield _warning(
                "path", f"the result of step {event.step.path} names a private folder of the old run"
            )


def _mentions(ended: ActionEnded, folder: str) -> bool:
    return folder in ended.text and folder in str(ended.value)


class _NodeSources(Struct):
    """The part of a lookup's result that says what a node's sources were."""

    sources: dict[str, File] = {}


def changed_sources(plan: Inheritance, folder: Path, store: Path) -> Iterator[Refusal]:
    """Objects to each inherited node whose source has changed.

    A graph's sources are outside its bundle, so no replay would notice that.
    """
    lookups = [event for event in plan.events if isinstance(event, ActionEnded) and event.action == "lookup"]
    if not lookups:
        return
    from perdure.builds.cache_lookup import Lookup

    lookup = Lookup(folder, None, {}, [store], dry=True)
    for event in lookups:
        nodes = checked(event.value or {}, dict[str, _NodeSources], "the record of a node's sources")
        for step, node in nodes.items():
            if paths := lookup.changed(node.sources):
                yield Refusal(
                    "source-changed",
                    "root",
                    f"node {step} would be inherited and not run again, though its source has changed:"
                    f" {', '.join(paths)}. Start a new run, or pass --force to keep what the node gave",
                )


def _warning(code: str, message: str) -> Diagnostic:
    return Diagnostic("warning", f"fork.{code}", message)
