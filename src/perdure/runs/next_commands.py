"""The exact commands that a person can type next."""

import json
import shlex

from perdure.definition.canonical_json import Json


def command(action: str, *arguments: str, options: tuple[str, ...] = ()) -> str:
    if any(each.startswith("-") for each in arguments):
        return shlex.join(["perdure", action, *options, "--", *arguments])
    return shlex.join(["perdure", action, *arguments, *options])


def sample(schema: Json) -> str:
    """JSON in the shape that a schema asks for."""
    return json.dumps(_sample(schema), ensure_ascii=False)


def _sample(schema: Json) -> Json:
    if not isinstance(schema, dict):
        return "..."
    for key in ("const", "default"):
        if key in schema:
            return schema[key]
    if schema.get("enum"):
        return schema["enum"][0]
    kind = schema.get("type", "object" if "properties" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        properties = schema.get("properties", {})
        return {name: _sample(properties.get(name)) for name in schema.get("required") or properties}
    if kind in ("integer", "number"):
        return schema.get("minimum", 0)
    return {"boolean": True, "array": [], "null": None}.get(kind, "...")
