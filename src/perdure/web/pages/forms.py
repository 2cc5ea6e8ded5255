"""An HTML form made from a JSON Schema. It turns the texts in its controls into a value, or into errors."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import UNSET

from perdure.definition import canonical_json
from perdure.definition.canonical_json import Json, JsonObject
from perdure.errors import shortened
from perdure.languages.common.json_schema import Schema
from perdure.languages.common.json_schema_issues import Issue
from perdure.web.pages.fields import MOST_ROWS, Field, as_text, field_of, name_within

Texts = Mapping[str, Sequence[str]]

ROOT, WHOLE, MORE = "value", "json", "more"
"""The names of the outermost field, of the box that takes the whole value, and of the button for a row."""

_REQUIRED = "This is required."
_TYPE_NAMES = {
    "integer": "a whole number",
    "number": "a number",
    "string": "text",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}


class SchemaForm:
    def __init__(
        self,
        id: str,
        schema: Schema,
        label: str,
        *,
        parse: Callable[[str], Json] = canonical_json.parse,
        initial: Json = UNSET,
        is_open: bool = False,
    ) -> None:
        """`id` distinguishes the form on its page. If it `is_open`, an object may have undeclared members."""
        self.id = id
        self.schema = schema
        self.root = field_of(schema, label)
        self.errors: dict[str, str] = {}
        self._parse = parse
        self._is_open = is_open
        self._names: dict[str, str] = {}
        self._item_lines: dict[str, list[tuple[int, str]]] = {}
        """For each control that takes an item a line, the number and the text of each item's line."""
        self.initial: dict[str, list[str]] = {}
        self._show(self.root, ROOT, initial)
        self._texts: Texts = self.initial

    @property
    def is_empty(self) -> bool:
        return self.root.control == "group" and not self.root.members

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def texts(self, name: str) -> Sequence[str]:
        return self._texts.get(name, ())

    def rows(self, name: str) -> list[str]:
        """Returns the names of a list's rows. The list's own control holds how many there are."""
        count = int(text) if (text := self.text(name)).isdecimal() and len(text) < 9 else 1
        return [name_within(name, n) for n in range(min(count + (self.text(MORE) == name), MOST_ROWS))]

    def fill(self, texts: Texts) -> None:
        self._texts = texts

    def value(self) -> Json:
        """Returns UNSET if there are `errors`, or if the person only asked for another row."""
        if self.text(MORE):
            return UNSET
        if self.text(WHOLE).strip():
            self._names = {"": WHOLE}
            value = self._parsed(WHOLE, self.text(WHOLE), "usable JSON")
        elif (value := self._read(self.root, ROOT, "")) is UNSET and not self.errors:
            self.errors[ROOT] = _REQUIRED
        elif value is not UNSET:
            value = self.schema.with_defaults(value)
        known = set(self.errors)
        for issue in () if value is UNSET else self.schema.issues(value):
            if not (self._is_open and issue.keyword == "additionalProperties"):
                self._place(issue, known)
        return UNSET if self.errors else value

    def add_error(self, key: str, message: str) -> None:
        """Marks a member of the value with an error that its schema does not show."""
        self.errors[self._names.get(_pointer("", key)) or self._names[""]] = message

    def _show(self, field: Field, name: str, value: Json) -> None:
        """Fills in the initial texts of a field."""
        value = field.default if value is UNSET else value
        items = value if isinstance(value, list) else []
        if field.control == "group":
            for member in field.members:
                given = value.get(member.key, UNSET) if isinstance(value, dict) else UNSET
                self._show(member, member.name_in(name), given)
        elif field.control == "rows" and field.item:
            self.initial[name] = [str(len(items) or 1)]
            for n, item in enumerate(items):
                self._show(field.item, name_within(name, n), item)
        elif field.control == "choices":
            self.initial[name] = [as_text(item) for item in items]
        elif field.control == "lines":
            self.initial[name] = ["\n".join(map(_plain, items))]
        elif field.control in ("choice", "json") and value is not UNSET:
            self.initial[name] = [as_text(value, indent=2 if field.control == "json" else None)]
        elif value is not UNSET and value is not None:
            self.initial[name] = [_plain(value)]

    def _read(self, field: Field, name: str, pointer: str) -> Json:
        self._names[pointer] = name
        text = self.text(name)
        if field.control == "group":
            return self._read_group(field, name, pointer)
        if field.control in ("choices", "lines", "rows"):
            items = self._read_items(field, name, pointer)
            return items if items or field.required or field.default else UNSET
        if field.control in ("text", "prose"):
            # Clearing a field that has a default means the empty text.
            if text or field.default:
                return text
        elif text.strip():
            return self._parsed(name, text, "a number" if field.control == "number" else "usable JSON")
        if field.required and not field.nullable:
            self.errors[name] = _REQUIRED
        return None if field.required and field.nullable else UNSET

    def _read_group(self, field: Field, name: str, pointer: str) -> Json:
        before = dict(self.errors)
        value: JsonObject = {}
        for child in field.members:
            member = self._read(child, child.name_in(name), _pointer(pointer, child.key))
            value |= {} if member is UNSET else {child.key: member}
        is_needed = name == ROOT or (field.required and not field.nullable)
        if is_needed or self._is_touched(field, name) or (value and self.errors == before):
            return value
        self.errors = before
        return None if field.required else UNSET

    def _read_items(self, field: Field, name: str, pointer: str) -> list[Json]:
        assert field.item is not None
        if field.control == "choices":
            items = [self._parsed(name, text, "one of the choices") for text in self.texts(name)]
        elif field.control == "lines":
            lines = [(n, line) for n, line in enumerate(self.text(name).split("\n"), 1) if line.strip()]
            items = [line for _, line in lines]
            if field.item.control == "number":
                items = [self._parsed(name, line, "a number on each line") for line in items]
            self._item_lines[name] = [
                line for line, item in zip(lines, items, strict=True) if item is not UNSET
            ]
        else:
            rows = [row for row in self.rows(name) if self._is_touched(field.item, row, blank=True)]
            items = [self._read(field.item, row, _pointer(pointer, n)) for n, row in enumerate(rows)]
        return [item for item in items if item is not UNSET]

    def _is_touched(self, field: Field, name: str, *, blank: bool = False) -> bool:
        """Whether anything in the field differs from how it was first shown, or with `blank` from being
        empty."""
        if field.control == "group":
            return any(
                self._is_touched(member, member.name_in(name), blank=blank) for member in field.members
            )
        if field.control == "rows" and field.item:
            return any(self._is_touched(field.item, row, blank=blank) for row in self.rows(name))
        return "".join(self.texts(name)) != "".join(() if blank else self.initial.get(name, ()))

    def _parsed(self, name: str, text: str, what: str) -> Json:
        try:
            return self._parse(text)
        except (ValueError, RecursionError) as error:
            # For a number, the parser's message helps only if the text is a number that is too large.
            helps = "JSON" in what or text.strip().lstrip("-").isdecimal()
            self.errors[name] = f"This must be {what}" + (f": {error}." if helps else ".")
            return UNSET

    def _place(self, issue: Issue, known: set[str]) -> None:
        """Shows an issue at the innermost control that holds the value which it is about."""
        pointer, message = issue.pointer, _in_plain_words(issue)
        if (missing := issue.params.get("missingProperty")) and _pointer(pointer, missing) in self._names:
            pointer, message = _pointer(pointer, missing), "is required"
        if extra := issue.params.get("additionalProperty"):
            message += f" ({extra})"
        above = pointer
        while above not in self._names:
            above = above.rpartition("/")[0]
        if (name := self._names[above]) not in known:
            self.errors.setdefault(name, f"{self._subject(name, pointer.removeprefix(above))} {message}.")

    def _subject(self, name: str, pointer: str) -> str:
        """Names the part of a control's value that `pointer` leads to."""
        if not pointer:
            return "This"
        if pointer[1:].isdecimal() and int(pointer[1:]) < len(lines := self._item_lines.get(name, [])):
            number, text = lines[int(pointer[1:])]
            return f"Line {number} ({shortened(text.strip(), 40)})"
        return f"The value at {pointer}"


def _in_plain_words(issue: Issue) -> str:
    wanted = issue.params.get("type")
    if issue.keyword == "type" and isinstance(wanted, str) and wanted in _TYPE_NAMES:
        return f"must be {_TYPE_NAMES[wanted]}"
    return issue.message


def _plain(value: Json) -> str:
    return value if isinstance(value, str) else as_text(value)


def _pointer(above: str, key: str | int) -> str:
    return f"{above}/{str(key).replace('~', '~0').replace('/', '~1')}"
