import json

import pytest

from perdure.definition.json_stream import StreamedObject, indented, one_line

ITEMS = [{"a": [1, {}], "b": "two\nlines"}, [], None]


@pytest.mark.parametrize("items", [ITEMS, []])
def test_the_pieces_make_the_bytes_of_the_whole(items):
    def document():
        return StreamedObject(
            [
                ("list", iter(items)),
                ("inner", StreamedObject([("again", iter(items))])),
                ("none", StreamedObject([])),
            ]
        )

    whole = {"list": items, "inner": {"again": items}, "none": {}}
    assert b"".join(one_line(document())).decode() == json.dumps(whole, separators=(",", ":")) + "\n"
    assert b"".join(indented(document())).decode() == json.dumps(whole, indent=2) + "\n"
