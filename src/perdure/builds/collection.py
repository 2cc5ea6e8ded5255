"""Takes in what a node has written, validates it, and writes the node's checkpoint."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perdure.builds.cache import Cache
from perdure.builds.cache_lookup import Lookup
from perdure.builds.checkpoints import Checkpoints
from perdure.builds.digests import FileDigest, measure, opened
from perdure.builds.secret_files import holds_secret
from perdure.builds.staging import Staging
from perdure.engine import withheld
from perdure.engine.requests import StepId
from perdure.journal.graph_reports import File, Remark, Verdict
from perdure.languages.common.actions import variable
from perdure.languages.graph import media
from perdure.languages.graph.artifacts import Declared
from perdure.languages.graph.checks import VALIDATORS_VERSION, validity
from perdure.languages.graph.reports import Collected, Collecting, Product
from perdure.secrets.masking import Secrets


class CacheTarget(Struct, frozen=True):
    """Where and how a build keeps a node's artifacts."""

    cache: Cache
    checkpoints: Checkpoints
    has_run: bool
    """Whether the node's action was seen to end, in the surroundings in which it was looked up."""
    is_python: bool
    uses_secrets: bool
    """Its artifacts may then hold a secret in a form that no search would find, such as an archive."""


def collect(
    request: Collecting, staging: Staging, target: CacheTarget | None, lookup: Lookup, secrets: Secrets
) -> Collected:
    """Measures and validates a node's artifacts and, in a build, stores them.

    In a build the copy in the cache is validated, since nothing can change that afterwards. A sealed artifact
    is validated where the node wrote it.
    """
    cache, found_secret = target.cache if target else None, False
    step = StepId(request.step)
    folder = staging.workdir(step) / (request.namespace or "")
    files: dict[str, File] = {}
    faults: list[Remark] = []
    warnings: list[Remark] = []
    for name, declared in request.declared.items():
        path = folder / declared.path
        if (cache is None and path.is_dir()) or (request.optional and not path.is_file()):
            continue
        if not path.exists():
            message = (
                f"The node did not write its artifact {name}, {declared.path}, at ${variable('OUT', name)}"
            )
            faults.append(Remark("node.artifacts.missing", message))
            continue
        try:
            measured, holds = (
                _store_artifact(path, target, secrets) if target else (measure(opened(path)), False)
            )
            found_secret |= holds
            file = File(
                declared.path,
                measured.digest,
                measured.size,
                declared.media_type,
                measured.executable,
                declared.fidelity,
            )
            if any(judged_digests.get(name) != file.digest for judged_digests in request.judged):
                message = f"The artifact {name}, {declared.path}, was changed by a command that validates"
                faults.append(Remark("validation.altered", f"{message}; such a command may only read"))
                continue
            kept = Path(cache.path(file.digest)) if cache and not cache.is_sealed(file.digest) else path
            files[name] = file = _validated(
                file, kept, declared, request.verdicts.get(name, []), request.validation, secrets
            )
        except OSError as error:
            faults.append(
                Remark(
                    "node.artifacts.unreadable",
                    f"Cannot keep the artifact {name}, {declared.path}: {error.strerror}",
                )
            )
            continue
        if staging.is_untouched(step, path):
            message = f"The artifact {name}, {declared.path}, was there before, and the node did not write it"
            # FreshForge leaves it to a provider whether its artifacts need writing.
            if request.is_idempotent or request.optional or _is_source(request, declared):
                warnings.append(Remark("node.artifacts.untouched", message))
            else:
                advice = "if the node skips work that is done already, mark it idempotent: true"
                faults.append(Remark("node.artifacts.untouched", f"{message}; {advice}"))
        if file.validation == "invalid":
            remarks = (
                remark.message for v in file.verdicts if v.state == "invalid" for remark in v.diagnostics
            )
            faults.append(
                Remark(
                    "validation.invalid",
                    f"The artifact {name}, {declared.path}, is invalid: {'; '.join(remarks)}",
                )
            )
    message = "changed after it was looked at, so the node may have read other bytes than its evidence names"
    changed = lookup.changed(request.found.sources if cache else _not_written(request))
    warnings += [Remark("node.sources.changed", f"The source {path} {message}") for path in changed]
    if target and request.found.key and not faults:
        product, held = replace(request.product, files=files), secrets.declared if found_secret else ()
        if why := _checkpoint(request, product, held, target, lookup, secrets):
            warnings.append(Remark("cache.skipped", f"{why}, so the node has no checkpoint"))
    return Collected(files, tuple(faults), tuple(warnings))


def _store_artifact(path: Path, target: CacheTarget, secrets: Secrets) -> tuple[FileDigest, bool]:
    """Puts a file into the cache, sealed if need be. Also returns whether a secret was found in it."""
    cache, holds = target.cache, holds_secret(path, secrets)
    measured = cache.put_sealed(opened(path)) if holds or target.uses_secrets else cache.put(opened(path))
    if holds:
        # A build that did not know it for a secret may have kept it in clear.
        Path(cache.path(measured.digest)).unlink(missing_ok=True)
    return measured, holds


def digests(declared: dict[str, Declared], folder: Path) -> dict[str, str]:
    """The digests of the declared artifacts that exist, by name."""
    found = {}
    for name, artifact in declared.items():
        with contextlib.suppress(OSError):
            found[name] = measure(opened(folder / artifact.path)).digest
    return found


def _is_source(request: Collecting, declared: Declared) -> bool:
    """A node that edits a file in place, as a formatter does, may find nothing to change."""
    path = Path(request.namespace or "", declared.path)
    return any(Path(file.path) == path for file in request.found.sources.values())


def _not_written(request: Collecting) -> dict[str, File]:
    """Outside a build, a node's own artifact may be one of its sources, or be in one."""
    paths = (Path(request.namespace or "", artifact.path) for artifact in request.declared.values())
    written = {place for path in paths for place in (path, *path.parents)}
    return {name: file for name, file in request.found.sources.items() if Path(file.path) not in written}


def run_validator(name: str, path: Path) -> Verdict:
    from perdure.builds import validators

    return validators.validate(name, path)


def _validated(
    file: File, path: Path, declared: Declared, given: list[Verdict], how: str, secrets: Secrets
) -> File:
    if how == "skipped":
        return replace(file, validation="skipped")
    own = media.validator_of(declared.media_type) if how == "full" else None
    verdicts = [run_validator(name, path) for name in dict.fromkeys([own, *declared.validators]) if name]
    for schema in declared.schemas:
        from perdure.builds import validators

        verdicts.append(validators.against_schema(schema, path, declared.media_type))
    verdicts += given
    if not verdicts and how == "full":
        remark = Remark("validation.unavailable", f"there is no validator for {declared.media_type}")
        verdicts = [Verdict("none", VALIDATORS_VERSION, "perdure", "unavailable", (remark,))]
    masked = tuple(
        replace(
            verdict, diagnostics=tuple(Remark(r.code, secrets.mask(r.message)) for r in verdict.diagnostics)
        )
        for verdict in verdicts
    )
    return replace(file, validation=validity(masked), verdicts=masked) if masked else file


def _checkpoint(
    request: Collecting,
    product: Product,
    held: Iterable[str],
    target: CacheTarget,
    lookup: Lookup,
    secrets: Secrets,
) -> str | None:
    """Writes the node's checkpoint, or returns why it has none if the author would want to know.

    `held` names the secrets that its artifacts may hold.
    """
    if not target.has_run:
        return "It did not run within this execution"
    now = target.checkpoints.begin_pass()
    if isinstance(key := lookup.key_after_run(request.wanted, request.products, request.found, now), str):
        return key
    values = [product.outputs, product.report]
    # A validator that is not installed today may be tomorrow.
    is_unjudged = any(v.state == "unavailable" for verdicts in request.verdicts.values() for v in verdicts)
    if is_unjudged or withheld.origin(values):
        return None
    if secrets.mask_json(values) != values:
        return "Its outputs hold a secret"
    if target.is_python and request.imports is None:
        return "What it imported is not known"
    if changed := now.changed_imports(request.imports):
        return f"What it imported as {changed[0]} is not what is here now"
    if changed := target.checkpoints.changed_data(request.step, request.imports):
        return f"{changed[0]} changed after it was read"
    try:
        target.checkpoints.save(request.step, key, product, request.imports, held, now)
    except OSError as error:
        return f"The cache cannot be written ({error.strerror})"
    return None
