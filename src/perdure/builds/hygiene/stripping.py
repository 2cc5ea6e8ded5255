"""Copies a picture without some of its parts. No other byte changes."""

from pathlib import Path

from perdure.builds.hygiene import metadata
from perdure.builds.hygiene.orientation import turns_picture
from perdure.builds.validators.image_parts import ImagePart
from perdure.builds.validators.reading import File, between, size_of
from perdure.journal.graph_reports import Screening

_TURNED = (
    "the EXIF orientation was removed, so the picture may show turned or mirrored; turn its pixels first"
)
_UNLISTED = "the index of the further pictures in the file was removed, so viewers will show only the first"
_TRAILER = "data after the end of the picture held denied metadata, and was removed whole"


def strip(file: File, denied: set[str], cleaned: Path) -> Screening:
    """Writes `cleaned` only if there is something to remove. Raises `InvalidContent` for a
    damaged picture."""
    removed: set[str] = set()
    warnings: set[str] = set()
    dropped: list[ImagePart] = []
    indexes: list[ImagePart] = []
    for part in metadata.parts(file):
        classes = metadata.classes_of(file, part)
        if classes & denied:
            removed |= classes & denied
            dropped.append(part)
            if part.name == metadata.TRAILER:
                warnings.add(_TRAILER)
            elif "exif" in classes and turns_picture(file, part):
                warnings.add(_TURNED)
        elif part.name == "APP2" and metadata.head_of(file, part, 4) == b"MPF\0":
            indexes.append(part)
    if not dropped:
        return Screening()
    if indexes:
        # It gives the size of each picture and its offset, which no longer hold.
        warnings.add(_UNLISTED)
    _copy_without(file, dropped + indexes, cleaned)
    return Screening(removed=tuple(sorted(removed)), warnings=tuple(sorted(warnings)))


def _copy_without(file: File, dropped: list[ImagePart], cleaned: Path) -> None:
    at = 0
    with cleaned.open("wb") as copy:
        for part in sorted(dropped, key=lambda part: part.start):
            copy.writelines(between(file, at, part.start))
            at = part.end
        copy.writelines(between(file, at, size_of(file)))
