"""Takes in what a node has written, validates it, and writes the node's checkpoint."""

import contextlib
import os
from pathlib import Path

from msgspec.structs import replace

from perdure.builds.cache import Cache
from perdure.builds.digests import measure, opened
from perdure.builds.lookup import Lookup
from perdure.builds.staging import Staging
from perdure.engine import withheld
from perdure.engine.requests import StepId
from perdure.languages.actions import variable
from perdure.languages.graph import media
from perdure.languages.graph.artifacts import Declared
from perdure.languages.graph.checks import VALIDATORS_VERSION, Remark, Verdict, validity
from perdure.languages.graph.reports import Collected, Collecting, File, Found
from perdure.secrets.masking import Secrets


def collect(
    request: Collecting, staging: Staging, cache: Cache | None, lookup: Lookup, secrets: Secrets
) -> Collected:
    """In a build the copy in the cache is what is validated, since nothing can change that afterwards."""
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
            measured = cache.put(opened(path)) if cache else measure(opened(path))
            file = File(
                declared.path,
                measured.digest,
                measured.size,
                declared.media_type,
                measured.executable,
                declared.fidelity,
            )
            if any(each.get(name) != file.digest for each in request.judged):
                message = f"The artifact {name}, {declared.path}, was changed by a command that validates"
                faults.append(Remark("validation.altered", f"{message}; such a command may only read"))
                continue
            kept = Path(cache.path(file.digest)) if cache else path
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
            warnings.append(Remark("node.artifacts.untouched", message))
        if file.validation == "invalid":
            remarks = (each.message for v in file.verdicts if v.state == "invalid" for each in v.diagnostics)
            faults.append(
                Remark(
                    "validation.invalid",
                    f"The artifact {name}, {declared.path}, is invalid: {'; '.join(remarks)}",
                )
            )
    is_keyed = request.found.key is not None and not faults
    now = lookup.again(request.wanted, request.products) if is_keyed else Found()
    sources = request.found.sources if cache else _not_written(request)
    changed = [] if now.sources == sources else lookup.changed(sources)
    message = "changed after it was looked at, so the node may have read other bytes than its evidence names"
    warnings += [Remark("node.sources.changed", f"The source {path} {message}") for path in changed]
    if cache and request.found.key and not faults:
        # The key may come from the journal, and so from another time and other surroundings.
        if not staging.has_begun(step):
            why: str | None = "It did not run within this execution, so the node has no checkpoint"
        elif now.key != request.found.key:
            why = "A source, variable or tool changed after it was looked at, so the node has no checkpoint"
        else:
            why = _checkpoint(request, request.found.key, files, cache, secrets)
        warnings += [Remark("cache.skipped", why)] if why else []
    return Collected(files, tuple(faults), tuple(warnings))


def digests(declared: dict[str, Declared], folder: Path) -> dict[str, str]:
    """Of the artifacts that are there."""
    found = {}
    for name, each in declared.items():
        with contextlib.suppress(OSError):
            found[name] = measure(opened(folder / each.path)).digest
    return found


def _not_written(request: Collecting) -> dict[str, File]:
    """Outside a build, a node's own artifact may be one of its sources, or be in one."""
    paths = (Path(request.namespace or "", each.path) for each in request.declared.values())
    written = {each for path in paths for each in (path, *path.parents)}
    return {name: file for name, file in request.found.sources.items() if Path(file.path) not in written}


def judged(name: str, path: Path) -> Verdict:
    from perdure.builds import validators

    return validators.validate(name, path)


def _validated(
    file: File, path: Path, declared: Declared, given: list[Verdict], how: str, secrets: Secrets
) -> File:
    if how == "skipped":
        return replace(file, validation="skipped")
    own = media.validator_of(declared.media_type) if how == "full" else None
    verdicts = [judged(name, path) for name in dict.fromkeys([own, *declared.validators]) if name]
    for schema in declared.schemas:
        from perdure.builds import validators

        verdicts.append(validators.against_schema(schema, path, declared.media_type))
    verdicts += given
    if not verdicts and how == "full":
        remark = Remark("validation.unavailable", f"there is no validator for {declared.media_type}")
        verdicts = [Verdict("none", VALIDATORS_VERSION, "perdure", "unavailable", (remark,))]
    masked = tuple(
        replace(each, diagnostics=tuple(Remark(r.code, secrets.mask(r.message)) for r in each.diagnostics))
        for each in verdicts
    )
    return replace(file, validation=validity(masked), verdicts=masked) if masked else file


def _checkpoint(
    request: Collecting, key: str, files: dict[str, File], cache: Cache, secrets: Secrets
) -> str | None:
    """Returns why there is none, where the author would want to know."""
    product = replace(request.product, files=files)
    values = [product.outputs, product.report]
    # A validator that is not installed today may be tomorrow.
    is_unjudged = any(v.state == "unavailable" for verdicts in request.verdicts.values() for v in verdicts)
    if is_unjudged or withheld.origin(values):
        return None
    if secrets.mask_json(values) != values:
        return "Its outputs hold a secret, so the node has no checkpoint"
    try:
        cache.save(request.step, key, product)
    except OSError as error:
        return f"Its checkpoint cannot be written: {os.strerror(error.errno or 0)}"
    return None
