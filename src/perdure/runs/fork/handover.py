"""Prepares the files and folders that a new run needs, and finds what its maker must be warned of."""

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
    """`old` are the files of the source, if that is a stored run."""
    with disk.storage_errors():
        for path in inherit.open_folders(plan.events):
            disk.make_folder(folder := new.scratch / os.path.basename(path))
            if original := _intact_folder(path, old, plan):
                shutil.copytree(original, folder, symlinks=True, ignore=_special_files, dirs_exist_ok=True)
        if plan.undecided_changes:
            # As after a crash: they are on disk and not in the Workspace, until an operator decides.
            trees.apply(left := dict(tree), plan.undecided_changes)
            disk.make_folder(new.scratch / "workspace")
            extract.create(
                (entry for entry in left.values() if entry.path != "/"), source, new.scratch / "workspace"
            )


def lost_folders(plan: Inheritance, old: RunFiles | None) -> Iterator[Refusal]:
    """The open <TempDir>s that inherited steps may have filled, and that the new run would find empty."""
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
    """The source's own folder, if no step that the new run does not inherit can have changed it."""
    if old is None or plan.repeats or plan.failed:
        return None
    folder = old.scratch / os.path.basename(path)
    return folder if folder.is_dir() else None


def _special_files(folder: str, names: list[str]) -> list[str]:
    """A socket or a pipe has no content to copy."""
    paths = (Path(folder, name) for name in names)
    return [each.name for each in paths if not (each.is_symlink() or each.is_dir() or each.is_file())]


def bring_files(tree: trees.Tree, source: Contents, home: Path) -> Iterator[Diagnostic]:
    """Writes the inherited files into another directory than the source had. None is overwritten."""
    for path, entry in tree.items():
        if entry.manifest:
            content = b"".join(source.chunks(entry.manifest)).decode(errors="replace")
            if os.path.lexists(home / path[1:]):
                if files.perform({"path": path[1:]}, home, "").get("content") != content:
                    yield _warning("file", f"{path[1:]} is not what <File> wrote, and is left as it is")
                continue
            done = files.perform({"path": path[1:], "content": content}, home, sha256(path.encode()))
            fate = "it is now as <File> wrote it, without what commands did to it since"
            yield _warning(
                "file",
                f"{path[1:]} was missing here; {fate if done['kind'] == 'written' else done['detail']}",
            )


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
        if isinstance(event, ActionEnded) and _names(event, f"/{old.scratch.name}/"):
            yield _warning(
                "path", f"the result of step {event.step.path} names a private folder of the old run"
            )


def _names(ended: ActionEnded, folder: str) -> bool:
    return folder in ended.text and folder in str(ended.value)


class _Found(Struct):
    """The part of a lookup's result that says what a node's sources were."""

    sources: dict[str, File] = {}


def changed_sources(plan: Inheritance, folder: Path, store: Path) -> Iterator[Refusal]:
    """A graph's sources are outside its snapshot, so no replay notices that one has changed."""
    if not (
        lookups := [each for each in plan.events if isinstance(each, ActionEnded) and each.action == "lookup"]
    ):
        return
    from perdure.builds.cache_lookup import Lookup

    lookup = Lookup(folder, None, {}, [store], dry=True)
    for event in lookups:
        for step, found in checked(
            event.value or {}, dict[str, _Found], "the record of a node's sources"
        ).items():
            if paths := lookup.changed(found.sources):
                yield Refusal(
                    "source-changed",
                    "root",
                    f"node {step} would be inherited and not run again, though its source has changed:"
                    f" {', '.join(paths)}. Start a new run, or pass --force to keep what the node gave",
                )


def _warning(code: str, message: str) -> Diagnostic:
    return Diagnostic("warning", f"fork.{code}", message)
