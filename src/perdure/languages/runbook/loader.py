"""Reads a runbook from a file, from a bundle, or from the Git sources of a version-1 run."""

import posixpath
import unicodedata

from perdure.definition.bundle import Bundle
from perdure.definition.git_sources import RetainedSources
from perdure.engine.catalog import Actions
from perdure.errors import WorkflowDefinitionError
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.requirements import Requirements
from perdure.languages.loader import ALL_FENCES, BundleFolder, Usage, WorkflowFile, XmdLoader
from perdure.languages.runbook.runbook import Entrypoint, Runbook


class RunbookLoader(XmdLoader):
    """A runbook's first mistake is raised, unless the file's report is thorough."""

    has_targets = True

    def load(self, file: WorkflowFile, folder: BundleFolder) -> Runbook:
        report = file.report or Report(stored=folder.stored)
        entrypoint = Entrypoint(
            file.path, file.content, folder.actions, file.search, report, all_fences=file.all_fences
        )
        target = None if file.selector is None else entrypoint.sections().select(file.selector).target
        declared, sources = entrypoint.matter.requirements, {}
        for dependency in (*declared.components.values(), *declared.files):
            with report.attempt():
                sources[dependency.path] = folder.read(
                    dependency.path, dependency.written, dependency.position
                )
        runbook = Runbook(entrypoint, sources, target, folder)
        if report.thorough and runbook.requirements != Requirements(has_session=file.all_fences):
            for name in sorted(runbook.root.uses.difference(declared.components)):
                message = f"`run` finds <{name}> by searching, but `start` needs it under workflow.components"
                report.warn("component.undeclared", message, None)
        return runbook

    def load_bundle(
        self, bundle: Bundle, actions: Actions, *, legacy: bool = False, stored: bool = True
    ) -> Runbook:
        definition, path = bundle.definition, bundle.definition.entrypoint
        report, all_fences = Report(stored=stored), ALL_FENCES in bundle.sources
        entrypoint = Entrypoint(
            path, bundle.sources[path], actions, None, report, legacy=legacy, all_fences=all_fences
        )
        if entrypoint.component_paths() != {entry.name: entry.path for entry in definition.components or ()}:
            raise WorkflowDefinitionError(
                "the definition's components are not those that its document declares"
            )
        folder = BundleFolder.of(bundle, actions, stored=stored)
        return Runbook(entrypoint, bundle.sources, definition.target_path or None, folder)

    def usage(self, file: WorkflowFile, folder: BundleFolder) -> Usage:
        """Reads only the root file, so that there is help even where a component is broken."""
        entrypoint = Entrypoint(file.path, file.content, folder.actions, file.search, file.report)
        targets = [(section.target, section.description) for section in entrypoint.sections().targets]
        return Usage(entrypoint.matter.props, targets)

    def load_git_sources(self, sources: RetainedSources, actions: Actions) -> Runbook:
        path, content = sources.root_document_path, sources.content.encode()
        entrypoint = Entrypoint(path, content, actions, None, Report(stored=True), legacy=True)
        return Runbook(entrypoint, entrypoint.components_in(sources), sources.target_path)

    def bundle_git_sources(self, sources: RetainedSources, actions: Actions) -> Bundle:
        name = unicodedata.normalize("NFC", posixpath.basename(sources.root_document_path))
        content = sources.content.encode()
        entrypoint = Entrypoint(name, content, actions)
        contents = entrypoint.components_in(sources) | {name: content}
        return Bundle.of(name, contents, entrypoint.component_paths(), sources.target_path)
