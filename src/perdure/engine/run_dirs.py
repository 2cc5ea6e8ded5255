"""Tells a program where the run's folders are, and keeps those paths out of its records.

They differ from machine to machine, so no record may depend on them.
"""

from perdure.definition.canonical_json import Json


class RunFolders:
    def __init__(self, directory: str, scratch: str) -> None:
        self._paths = {"$RUN_DIR": directory, "$RUN_TMP": scratch}
        self._handed_out: dict[str, str] = {}

    def directory(self) -> str:
        return self._hand_out("$RUN_DIR")

    def scratch(self) -> str:
        return self._hand_out("$RUN_TMP")

    def portable(self, value: Json) -> Json:
        """`value`, with a name in place of each path that a program has been told."""
        if not self._handed_out:
            return value
        if isinstance(value, dict):
            return {key: self.portable(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.portable(item) for item in value]
        if isinstance(value, str):
            for path in sorted(self._handed_out, key=len, reverse=True):
                value = value.replace(path, self._handed_out[path])
        return value

    def _hand_out(self, name: str) -> str:
        if (path := self._paths[name]) != "/":
            self._handed_out[path] = name
        return path
