"""Screens a file before it is published: for secrets, protected terms and the metadata of pictures.

It streams the file, and whatever is packed inside it. A finding says what class of thing was found and
where, never what it was. Imports `validators` for the structure of formats, `secrets` and `languages`.
"""

from perdure.builds.hygiene.screening import screen

__all__ = ["screen"]
