"""Each validator takes what real tools write, and refuses it cut short or damaged."""

import codecs
import csv
import io
import json
import struct
import zipfile
import zlib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from perdure import limits
from perdure.builds import validators
from perdure.builds.validators import html, tables
from perdure.builds.validators import json as json_validator
from perdure.builds.validators.reading import BLOCK
from perdure.languages.graph.media import VALIDATORS
from support import samples
from support.samples import CSV, DATA, JSON, XML, epub, pandoc, pdf, picture, png_of, zipped

BOM = codecs.BOM_UTF8
PRIVATE = "hunter2hunter2"
PAGE = b"""<!DOCTYPE html>
<html lang=en><head><meta charset="utf-8"><title>a <b> c</title>
<style>p > a { content: "</p>" }</style><script>if (a<b) document.write("<div>")</script></head>
<body><!-- <div> --><ul><li>one<li><a href=/docs/>two</a></ul><img alt='a > b' src="a.png">
<svg><path d="M0 0"/></svg><p>1 < 2</BODY></html>"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("validators") / "file"


@pytest.fixture(scope="module")
def judge(path):
    def judged(name, content):
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        return validators.validate(name, path)

    return judged


def said(verdict):
    return "; ".join(remark.message for remark in verdict.diagnostics)


def made(content):
    return content() if callable(content) else content


def crlf(content):
    return content.replace(b"\n", b"\r\n")


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :]


def grey_png(width, height, raster, interlaced=0):
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, interlaced)
    return png_of((b"IHDR", header), (b"IDAT", zlib.compress(raster)), (b"IEND", b""))


def cases(table):
    return [pytest.param(name.split()[0], value, id=name) for name, value in table.items()]


# The last byte of each, white space aside, is one that the format cannot do without.
CLOSED = {
    "epub": epub,
    "epub by pandoc": lambda: pandoc("--to=epub"),
    "gzip": samples.gzipped(JSON),
    "html": PAGE,
    "html by pandoc": lambda: pandoc("--standalone"),
    "jpeg": lambda: picture("JPEG"),
    "jpeg progressive": lambda: picture("JPEG", progressive=True),
    "jpeg with a thumbnail": lambda: samples.with_segment(picture("JPEG"), 0xE1, picture("JPEG", "L")),
    "json": JSON,
    "json escaped": json.dumps(DATA).encode(),
    "json string": b'"one \\" string"',
    "pdf": pdf,
    "png": lambda: picture("PNG"),
    "png with metadata": samples.png_with_metadata,
    "xml": XML,
    "yaml in flow style": yaml.safe_dump(DATA, default_flow_style=True).encode(),
    "zip": zipped({"a.json": JSON, "folder/": b"", "folder/b.csv": CSV}),
    "zip with a comment": zipped({"a.csv": CSV}, comment=b"a comment"),
    "zip that stores a zip": zipped({"inner.zip": zipped({"a": b"1"}), "b": b"2"}, zipfile.ZIP_STORED),
}
SOUND = CLOSED | {
    "csv": CSV,
    "csv as Excel writes it": BOM + crlf(CSV),
    "csv with no last line end": CSV.rstrip(),
    "csv with blank lines and inches": b'a,b\n\n1,5" wide\n\n',
    "csv with a long field": b'a,b\n1,"' + b'x,""\n' * BLOCK + b'"\n',
    "epub 2 by pandoc": lambda: pandoc("--to=epub2"),
    "gzip in two members": samples.gzipped(b"a") * 2,
    "html fragment by pandoc": lambda: pandoc("--to=html"),
    "html 4 by pandoc": lambda: pandoc("--to=html4", "--standalone", "--toc", "--mathml"),
    "html slides by pandoc": lambda: pandoc("--to=dzslides", "--standalone"),
    "html with BOM and CRLF": BOM + crlf(PAGE),
    "html in UTF-16": PAGE.decode().encode("utf-16"),
    "html in Latin-1": "<p>Café</p>".encode("latin-1"),
    "html with no optional tag": b"<!doctype html><title>a</title><table><tr><td>1<td>2</table><p>b",
    "html with many open items": b"<dl>" + b"<dt>a<dd><p>b" * 2 * limits.MARKUP_DEPTH + b"</dl>",
    "html with a long data URL": b'<div><img src="data:,' + b"A>" * BLOCK + b'"></div>',
    "jpeg grey": lambda: picture("JPEG", "L"),
    "jpeg CMYK": lambda: picture("JPEG", "CMYK"),
    "jpeg with restarts": lambda: picture("JPEG", restart_marker_blocks=1),
    "jpeg with metadata": samples.jpeg_with_metadata,
    "jpeg with a trailer": lambda: picture("JPEG") + b"more",
    "json with CRLF": crlf(JSON) + b"\r\n",
    "json by pandoc": lambda: pandoc("--to=json"),
    "json as deep as may be": b'["[",' * limits.MARKUP_DEPTH + b"1" + b"]" * limits.MARKUP_DEPTH,
    "json scalar": b"12",
    "json with huge numbers": b"[1" + b"0" * 9000 + b", 1e99999999999999999999999]",
    "json with half a surrogate pair": b'["\\ud83d", "\\udc00 \\\\ud"]',
    "json with a long string": json.dumps(['é\\"' * BLOCK]).encode(),
    "jsonl": b'{"a": 1}\r\n\n[2]\n"three"',
    "jsonl empty": b"",
    "jsonl with a long line": json.dumps([DATA] * 500).encode() + b"\n1\n",
    "pdf by Pillow": lambda: picture("PDF"),
    **{f"png {mode}": lambda mode=mode: picture("PNG", mode) for mode in ("1", "L", "LA", "P", "RGBA")},
    "png interlaced": grey_png(2, 2, b"\0a\0b\0cd", interlaced=1),
    "text": BOM + crlf(samples.MARKDOWN.encode()),
    "text empty": b"",
    "text with a character across blocks": b"a" * (BLOCK - 1) + "😀".encode(),
    "tsv": b"a\tb\n1,2\t3\n",
    "xml with BOM and CRLF": BOM + crlf(XML),
    "xml in UTF-16": "<a>é</a>".encode("utf-16"),
    "xml by pandoc": lambda: pandoc("--to=docbook", "--standalone"),
    "xml with a long text": b"<a>" + b"x" * (limits.TOKEN_BYTES + 2 * BLOCK) + b"</a>",
    "yaml": yaml.safe_dump(DATA, allow_unicode=True).encode(),
    "yaml as deep as may be": b"[" * limits.MARKUP_DEPTH + b"]" * limits.MARKUP_DEPTH,
    "yaml with BOM and CRLF": BOM + b"a: 1\r\nb: |\r\n  text\r\n",
    "yaml with tags and documents": b"a: &x !Ref b\nc: *x\n---\n- 1\n",
    "zip empty": zipped({}),
    "zip as a docx by pandoc": lambda: pandoc("--to=docx"),
    "zip after a launcher": b"#!/usr/bin/env python3\n" + zipped({"__main__.py": b"pass"}),
}
DAMAGED = {
    "csv with a short row": (b"a,b\n1\n2,3\n", "1 in row 2, but 2 in row 1"),
    "csv with a long row": (b"a,b\n1,2,3\n", "3 in row 2"),
    "csv in Latin-1": ("a\né\n".encode("latin-1"), "not UTF-8 on line 2"),
    "csv empty": (b"\n", "empty"),
    "epub that is any zip": (zipped({"a": b"1"}), "not mimetype"),
    "epub of another type": (epub(changes={"mimetype": "text/plain"}), "does not say"),
    "epub with no container": (epub(changes={"META-INF/container.xml": None}), "container.xml is missing"),
    "epub with no package": (epub(changes={"book/package.opf": None}), "package document is missing"),
    "epub with no chapter": (epub(changes={"book/chapter 1.xhtml": None}), "item 1 is missing"),
    "epub with a bad chapter": (epub("<b>"), "item 1 is not well-formed"),
    "gzip with a wrong sum": (flipped(samples.gzipped(JSON), -6), "damaged"),
    "gzip with more after it": (samples.gzipped(JSON) + b"more", "followed"),
    "html empty": (b" \n", "empty"),
    "html cut in an element": (b"<p>a</p>\n<div><p>b</p>", "line 2"),
    "html cut after its doctype": (b"<!DOCTYPE html>\n<!-- a -->", "no element"),
    "html cut in a comment": (b"<p>a</p><!-- b > c", "inside a comment"),
    "html cut in a script": (b"<script>let a = '</div>'", "no end tag"),
    "html cut in a nested list": (b"<ul><li>a<ul><li>b</li></ul></li>", "no end tag"),
    "jpeg that is a png": (lambda: picture("PNG"), "does not start"),
    "jpeg with no picture": (b"\xff\xd8\xff\xfe\0\3a\xff\xd9", "no picture"),
    "jpeg with no tables": (lambda: picture("JPEG").replace(b"\xff\xdb", b"\xff\xfe"), "cannot be decoded"),
    "json with a last comma": (b'{\n"a": [1,\n]}', "line 3"),
    "json twice": (b"{}\n{}", "line 2"),
    "json with NaN": (b"[NaN]", "line 1"),
    "json with a comment": (b"[1] // one", "line 1"),
    "json with a raw line end": (b'["a\nb"]', "line 1"),
    "json with a form feed": (b"[\f1]", "line 1"),
    "json with a string after it": (b'{} "a', "inside a string"),
    "json in UTF-16": ("{}".encode("utf-16"), "not UTF-8"),
    "jsonl with two on a line": (b"1\n{} {}\n", "line 2"),
    "jsonl with one on two lines": (b"[\n]\n", "line 1"),
    "pdf with only its two ends": (b"%PDF-1.7\n%%EOF\n", "damaged"),
    "pdf with its middle gone": (lambda: pdf()[:200] + pdf()[260:], "damaged"),
    "pdf with an object astray": (lambda: pdf().replace(b"\n1 0 obj", b"\n9 0 obj"), "object 1"),
    "png with a changed byte": (lambda: flipped(picture("PNG"), 100), "checksum"),
    "png with too few rows": (grey_png(2, 2, b"\0ab"), "as many pixels"),
    "png with too many rows": (grey_png(2, 1, b"\0ab\0cd"), "as many pixels"),
    "png with an unknown filter": (grey_png(2, 1, b"\x09ab"), "cannot be decoded"),
    "text cut in a character": ("a\n東".encode()[:-1], "inside a character, on line 2"),
    "tsv with a short row": (b"a\tb\n1,2\n", "row 2"),
    "xml with crossed tags": (b"<a>\n<b></a></b>", "line 2"),
    "xml with two roots": (b"<a/><b/>", "junk"),
    "xml with an unknown entity": (b"<a>&nbsp;</a>", "undefined entity"),
    "yaml with bad indentation": (b"a:\n  b: 1\n c: 2\n", "line 3"),
    "yaml cut in a quote": (b'a: 1\nb: "two', "line 2"),
    "yaml cut in a key": (b"a: 1\nlon", "expected ':'"),
    "yaml with a stray alias": (b"a: &x 1\n---\nb: *x\n", "no anchor, on line 3"),
    "yaml that is binary": (b"a: \0", "offset 3"),
    "zip with a changed byte": (flipped(zipped({"a": CSV}, zipfile.ZIP_STORED), 40), "member 1 is damaged"),
}
DOUBTFUL = {
    "html with an open element": b"<div><b>a</div>",
    "html with one open at its end": b"<html><body><div>a</body></html>",
    "html fragment with a stray tag": lambda: pandoc("--to=html", text="It gives a List<String> back."),
    "json with a BOM": BOM + JSON,
    "pdf with an empty password": lambda: pdf(password=""),
}
BEYOND_US = {
    "html too deep": b"<div>" * (limits.MARKUP_DEPTH + 1),
    "json too deep": b'["]",' * (limits.MARKUP_DEPTH + 1) + b"1" + b"]" * (limits.MARKUP_DEPTH + 1),
    "pdf encrypted": lambda: pdf(password="open"),
    "xml in Shift JIS": b'<?xml version="1.0" encoding="Shift_JIS"?><a/>',
    "xml too deep": b"<a>" * (limits.MARKUP_DEPTH + 1) + b"</a>" * (limits.MARKUP_DEPTH + 1),
    "xml with many names": b"<a>%b</a>" % b"".join(b"<a%d/>" % n for n in range(limits.MARKUP_NAMES)),
    "xml with a long tag": b'<a b="' + b"x" * (limits.TOKEN_BYTES + 2 * BLOCK) + b'"/>',
    "yaml too deep": b"[" * (limits.MARKUP_DEPTH + 1) + b"]" * (limits.MARKUP_DEPTH + 1),
    "yaml with many anchors": b"".join(b"- &%d a\n" % n for n in range(limits.MARKUP_NAMES + 1)),
    "yaml with a long scalar": b"a: " + b"x" * (limits.TOKEN_BYTES + BLOCK),
    "zip in bzip2": zipped({"a": CSV}, zipfile.ZIP_BZIP2),
}


def test_every_validator_has_samples():
    assert {name.split()[0] for name in SOUND} == {name.split()[0] for name in DAMAGED} == set(VALIDATORS)


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize(("name", "content"), cases(SOUND))
def test_a_sound_file_is_valid(judge, name, content):
    verdict = judge(name, made(content))
    assert (verdict.validator_id, verdict.state, said(verdict)) == (name, "valid", "")


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(("name", "content"), cases(CLOSED))
def test_a_file_cut_anywhere_is_invalid(judge, name, content):
    whole = made(content)
    size = len(whole.rstrip())
    cuts = {*range(1, size, 1 + size // 400), *range(1, size)[:40], *range(1, size)[-40:]}
    assert [cut for cut in sorted(cuts) if judge(name, whole[:cut]).state != "invalid"] == []


def test_a_csv_can_be_cut_unnoticed_only_in_its_first_row_or_a_last_field(judge):
    whole = b'a,b,c\n1,"x\ny",22\n3,4,"z"'
    unnoticed = [whole[6:cut] for cut in range(7, len(whole)) if judge("csv", whole[:cut]).state == "valid"]
    assert unnoticed == [b'1,"x\ny",' + rest for rest in (b"", b"2", b"22", b"22\n", b"22\n3,4,")]


def test_json_lines_can_be_cut_unnoticed_only_between_lines(judge):
    whole = b'{"a": 1}\n{"b": [2]}\n'
    assert [n for n in range(1, len(whole)) if judge("jsonl", whole[:n]).state == "valid"] == [8, 9, 19]


@pytest.mark.parametrize(("name", "case"), cases(DAMAGED))
def test_damage_is_named(judge, name, case):
    verdict = judge(name, made(case[0]))
    assert (verdict.state, verdict.diagnostics[0].code) == ("invalid", f"validation.{name}.invalid")
    assert case[1] in said(verdict)


@pytest.mark.parametrize(("name", "content"), cases(DOUBTFUL))
def test_a_whole_file_with_a_flaw_has_a_warning(judge, name, content):
    assert judge(name, made(content)).state == "valid_with_warnings"


@pytest.mark.parametrize(("name", "content"), cases(BEYOND_US))
def test_what_cannot_be_judged_is_unavailable(judge, name, content):
    assert judge(name, made(content)).state == "unavailable"


@pytest.mark.parametrize("name", VALIDATORS)
def test_no_remark_quotes_the_file(judge, name):
    for shape in ("{0}", '{{"a": {0}}}', "<{0}>", "<a {0}></{0}>", "a: *{0}", "a: !{0}! b", '"{0}', "%{0} ["):
        assert PRIVATE not in said(judge(name, shape.format(PRIVATE).encode()))
    assert PRIVATE not in said(judge(name, flipped(zipped({PRIVATE: CSV}), 50)))


def test_xml_reads_no_other_file_and_expands_no_bomb(judge, tmp_path):
    (other := tmp_path / "other.xml").write_text("<unclosed>")
    outside = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{other.as_uri()}">]><a>&e;</a>'
    assert judge("xml", outside.encode()).state == "valid"
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    assert (
        judge("xml", f'<!DOCTYPE a [<!ENTITY e0 "{"x" * 99}">{entities}]><a>&e10;</a>'.encode()).state
        == "invalid"
    )


def test_a_file_that_cannot_be_read_is_not_called_invalid(tmp_path):
    with pytest.raises(FileNotFoundError):
        validators.validate("json", tmp_path / "absent")


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=12).map("".join)


@given(texts(*'[]{}",:\\ \n-.e0é', "12", "true", '"a"', "\\u00e9", "\\ud83d", "[1]"), st.integers(1, 5))
def test_json_agrees_with_the_standard_library_wherever_blocks_end(judge, text, block):
    for candidate in (text, f"[{text}]", f'"{text}"'):
        try:
            json.loads(candidate)
            expected = "valid"
        except ValueError:
            expected = "invalid"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(json_validator, "_BLOCK", block)
            assert judge("json", candidate.encode()).state == expected


@given(st.lists(st.tuples(*[texts(*'a,"\r\n')] * 2), min_size=1, max_size=4), st.integers(1, 5))
def test_what_the_csv_module_writes_is_valid_wherever_blocks_end(judge, rows, block):
    csv.writer(out := io.StringIO()).writerows(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "BLOCK", block)
        assert judge("csv", out.getvalue().encode()).state == "valid"
        assert judge("csv", out.getvalue().encode() + b'a,"b""').state == "invalid"


@pytest.mark.parametrize("block", [1, 2, 3, 7, 16])
def test_html_is_judged_alike_wherever_blocks_end(judge, monkeypatch, block):
    expected = [judge("html", PAGE[:cut]) for cut in range(len(PAGE), 0, -7)]
    monkeypatch.setattr(html, "BLOCK", block)
    assert [judge("html", PAGE[:cut]) for cut in range(len(PAGE), 0, -7)] == expected


SCHEMA = {
    "type": "object",
    "required": ["rows"],
    "properties": {"rows": {"type": "array", "items": {"properties": {"id": {"type": "integer"}}}}},
    "additionalProperties": {"type": "string"},
}


@pytest.mark.parametrize(
    ("media_type", "content", "state", "words"),
    [
        ("application/json", BOM + JSON, "valid", ""),
        ("application/yaml", yaml.safe_dump(DATA).encode(), "valid", ""),
        ("application/json", b"{}", "invalid", "rows"),
        ("application/json", b'{"rows": [{"id": 1}, {"id": "2"}]}', "invalid", "/rows/1/id"),
        ("application/yaml", b"rows: [{id: two}]", "invalid", "/rows/0/id"),
        ("application/json", JSON[:-1], "invalid", "ends before"),
        ("application/yaml", b"rows: [", "invalid", "line"),
        ("application/yaml", b"rows: []\n---\nrows: []", "unavailable", "second document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_schema(path, media_type, content, state, words):
    path.write_bytes(content)
    verdict = validators.against_schema(SCHEMA, path, media_type)
    assert verdict.state == state
    assert words in said(verdict)


@pytest.mark.parametrize(
    "schema",
    [
        {"additionalProperties": False},
        {"properties": {"a": {}}, "additionalProperties": False},
        {"unevaluatedProperties": False},
        {"propertyNames": {"maxLength": 1}},
        {"additionalProperties": {"type": "integer"}},
        {"additionalProperties": {"enum": [1, 2]}},
        {"additionalProperties": {"pattern": "^a"}},
        {"anyOf": [{"type": "array"}, {"const": 1}]},
        {"not": {}},
    ],
    ids=str,
)
def test_a_schema_s_remarks_quote_neither_keys_nor_values(path, schema):
    path.write_text(json.dumps({PRIVATE: PRIVATE}))
    verdict = validators.against_schema(schema, path, "application/json")
    assert verdict.state == "invalid"
    assert PRIVATE not in said(verdict)


def test_a_schema_tells_less_of_a_large_document_and_nothing_of_a_huge_one(path):
    for count, state, remarks in [
        (20, "invalid", 10),
        (BLOCK, "invalid", 1),
        (limits.VALUE_BYTES // 2, "unavailable", 1),
    ]:
        path.write_bytes(b"[" + b"1," * count + b"1]")
        verdict = validators.against_schema({"items": {"type": "string"}}, path, "application/json")
        assert (verdict.state, len(verdict.diagnostics)) == (state, remarks)


def test_a_schema_follows_no_reference_to_another_file(path, tmp_path):
    (other := tmp_path / "other.json").write_text("{}")
    path.write_text("{}")
    assert (
        validators.against_schema({"$ref": other.as_uri()}, path, "application/json").state == "unavailable"
    )
