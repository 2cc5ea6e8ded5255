"""Small real files of each format, made in code or by pandoc."""

import gzip
import io
import json
import random
import shutil
import subprocess
import tarfile
import zipfile
import zlib
from functools import cache

import pypdf
import pytest
from PIL import Image, PngImagePlugin
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

DATA = {
    "title": 'Café "Zürich" \\ 東京 😀',
    "rows": [{"id": n, "share": n / 7, "ok": n % 2 == 0} for n in range(6)],
}
JSON = json.dumps(DATA, indent=2, ensure_ascii=False).encode()
CSV = 'id,name,note\n1,Zoë,"two\nlines"\n2,"Smith, J.","said ""no"""\n3,,plain\n'.encode()
XML = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE feed [<!ENTITY who "Zoë">]>
<feed xmlns="urn:example"><!-- a <note> --><entry id='1'>&who; &amp; <![CDATA[<raw>]]></entry><br/></feed>\
""".encode()
MARKDOWN = """---
title: A report
lang: en
---

# Café

Some *text*, a [link](https://example.org/?a=1&b=2), $x^2 < y$ and a note.[^1]

- [x] one
    1. nested
- two

| a | b |
|---|---|
| 1 | 2 |

```python
print("</div>" if 1 < 2 else "<!--")
```

> A quote\\
> in two lines

[^1]: The note.
"""
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">Written in Ulm</x:xmpmeta>'


@cache
def pandoc(*arguments, text=MARKDOWN):
    if not shutil.which("pandoc"):
        pytest.skip("pandoc is not installed")
    command = ["pandoc", "--quiet", "--output=-", *arguments]
    return subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout


def noise(count):
    return random.Random(count).randbytes(count)


def picture(format, mode="RGB", **options):
    image, out = Image.frombytes("RGB", (24, 16), noise(24 * 16 * 3)).convert(mode), io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def exif(orientation=1, artist="Ada Example"):
    tags = Image.Exif()
    tags[0x0112], tags[0x013B] = orientation, artist
    return tags


def jpeg_with_metadata():
    plain = picture("JPEG", exif=exif(), icc_profile=b"A profile", comment="A remark", xmp=XMP)
    return with_segment(plain, 0xED, b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x0c\x1c\2\x50\0\7Caption")


def with_segment(jpeg, marker, data):
    return jpeg[:2] + bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data + jpeg[2:]


def png_with_metadata():
    info = PngImagePlugin.PngInfo()
    info.add_text("Author", "Grace Example")
    info.add_text("Comment", "A remark")
    info.add_itxt("XML:com.adobe.xmp", XMP.decode())
    info.add(b"tIME", b"\x07\xe8\1\2\3\4\5")
    return picture("PNG", pnginfo=info, exif=exif(), icc_profile=b"A profile")


def png_of(*chunks):
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(data).to_bytes(4) + name + data + zlib.crc32(name + data).to_bytes(4) for name, data in chunks
    )


def pdf(text="A page", *, title="A report", attachment=None, password=None):
    writer, content = pypdf.PdfWriter(), DecodedStreamObject()
    font = _names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    page = writer.add_blank_page(200, 200)
    page[NameObject("/Resources")] = _names(Font=_names(F1=font))
    content.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
    page.replace_contents(content.flate_encode())
    writer.add_metadata({"/Title": title})
    if attachment:
        writer.add_attachment("attached", attachment)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="RC4-128")
    writer.write(out := io.BytesIO())
    return out.getvalue()


def _names(**entries):
    return DictionaryObject(
        {NameObject(f"/{key}"): NameObject(v) if isinstance(v, str) else v for key, v in entries.items()}
    )


def zipped(members, method=zipfile.ZIP_DEFLATED, comment=b""):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.comment = comment
        for name, content in members.items():
            stored = zipfile.ZIP_STORED if name == "mimetype" else method
            archive.writestr(zipfile.ZipInfo(name), content, stored)
    return out.getvalue()


def gzipped(content):
    return gzip.compress(content, mtime=0)


def tarred(members):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return out.getvalue()


def epub(text="A chapter", changes=None):
    """`changes` replaces members, or with None leaves them out."""
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book/package.opf" '
        'media-type="application/oebps-package+xml"/></rootfiles></container>',
        "book/package.opf": '<package><manifest><item id="one" href="chapter%201.xhtml" '
        'media-type="application/xhtml+xml"/></manifest><spine><itemref idref="one"/></spine></package>',
        "book/chapter 1.xhtml": f"<html><body><p>{text}</p></body></html>",
    } | (changes or {})
    return zipped({name: content for name, content in members.items() if content is not None})
