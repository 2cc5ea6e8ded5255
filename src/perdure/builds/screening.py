"""Puts the candidates for publication through hygiene."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from perdure.builds import hygiene
from perdure.builds.cache import Cache
from perdure.builds.collection import run_validator
from perdure.builds.digests import opened
from perdure.journal.graph_reports import File, Finding, Screened
from perdure.languages.graph import protected_terms
from perdure.languages.graph.checks import validity
from perdure.languages.graph.media import VALIDATORS
from perdure.languages.graph.reports import Screenings
from perdure.secrets.masking import Secrets
from perdure.temporary import temporary_folder


def screen(
    request: Screenings, cache: Cache, parent: Path, secrets: Secrets, is_wanted: Callable[[], bool]
) -> dict[str, Screened]:
    screened: dict[str, Screened] = {}
    protected = protected_terms.for_names(request.policy.blocked_terms, request.policy.reviewed_terms)
    with temporary_folder("screening", parent) as scratch:
        cleaned = Path(scratch, "cleaned")
        for role, file in request.files.items():
            if not is_wanted():
                break
            path = Path(cache.path(file.digest))
            if is_sealed := cache.is_sealed(file.digest):
                with (path := scratch / "opened").open("wb") as copy:
                    cache.read(file.digest, copy.write)
            screening = hygiene.screen(path, file.media_type, request.policy, secrets, cleaned)
            screening = replace(screening, findings=(*_in_path(file, protected), *screening.findings))
            # What is published is checked against its digest, which must be that of the screened bytes.
            cache.read(file.digest)
            screened[role] = Screened(
                _stripped(file, cleaned, cache, is_sealed) if screening.removed else file, screening
            )
            cleaned.unlink(missing_ok=True)
    return screened


def _in_path(file: File, protected: list[protected_terms.ProtectedTerm]) -> Iterator[Finding]:
    for term in protected:
        if term.is_in(protected_terms.folded(file.path)):
            message = f"protected term {term.number} is in the file's path"
            yield Finding("hygiene.term", "protected_reference", "protected_term", message, term.blocking)


def _stripped(file: File, cleaned: Path, cache: Cache, is_sealed: bool) -> File:
    """A stripped file is a new file, so the validators of its format look at it afresh."""
    measured = cache.put_sealed(opened(cleaned)) if is_sealed else cache.put(opened(cleaned))
    verdicts = tuple(
        run_validator(verdict.validator_id, cleaned) if verdict.validator_id in VALIDATORS else verdict
        for verdict in file.verdicts
    )
    validation = validity(verdicts) if verdicts else file.validation
    return replace(file, digest=measured.digest, size=measured.size, verdicts=verdicts, validation=validation)
