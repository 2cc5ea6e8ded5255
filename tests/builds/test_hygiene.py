"""Hygiene finds secrets and terms wherever they are packed, repeats neither, and strips pictures."""

import base64
import bz2
import io
import json
import lzma
import zipfile

import pytest
from PIL import Image, PngImagePlugin

from perdure import limits
from perdure.builds import hygiene, validators
from perdure.builds.validators.reading import BLOCK
from perdure.languages.graph.checks import METADATA_CLASSES, Hygiene
from perdure.languages.graph.media import UNKNOWN
from perdure.secrets.masking import Secrets
from support import samples
from support.samples import epub, gzipped, noise, pandoc, pdf, picture, tarred, zipped

TOKEN = "ghp" + "_" + "a1B2c3D4e5F6" * 3
DECLARED = "correct-" + "horse/battery"
TERM = "Project Nightjar"
STRICT = Hygiene(blocked_terms=(TERM,))


@pytest.fixture
def cleaned(tmp_path):
    return tmp_path / "cleaned"


@pytest.fixture
def screen(tmp_path, cleaned):
    def screened(content, policy=STRICT, media_type=UNKNOWN):
        content = content.encode() if isinstance(content, str) else content
        (path := tmp_path / "file").write_bytes(content)
        cleaned.unlink(missing_ok=True)
        secrets = Secrets({"PASSPHRASE": DECLARED}, guessing=True)
        screening = hygiene.screen(path, media_type, policy, secrets, cleaned)
        for private in (TOKEN[4:16], DECLARED[:12], "nightjar"):
            assert private.lower() not in repr(screening).lower()
        assert path.read_bytes() == content
        assert set(tmp_path.iterdir()) == ({path, cleaned} if screening.removed else {path})
        return screening

    return screened


def found(screening):
    return [finding.category for finding in screening.findings]


def denying(*classes):
    return Hygiene(denied_metadata=classes)


def png_saying(text, add="add_text", **options):
    getattr(info := PngImagePlugin.PngInfo(), add)("Title", text, **options)
    return picture("PNG", pnginfo=info)


HIDING_PLACES = {
    "text": lambda text: f"Before {text} after.",
    "UTF-16": lambda text: f"Before {text} after.".encode("utf-16"),
    "JSON": lambda text: json.dumps({"log": f"line\n{text}"}),
    "binary": lambda text: noise(5000) + b"\0" + text.encode() + b"\0" + noise(4000),
    "HTML by pandoc": lambda text: pandoc("--to=html", "--columns=10", text=f"Before *{text}* after."),
    "EPUB": epub,
    "EPUB by pandoc": lambda text: pandoc("--to=epub", text=f"# One\n\n{text}"),
    "docx by pandoc": lambda text: pandoc("--to=docx", text=text),
    "a member": lambda text: zipped({"a.txt": "plain", "b.txt": text}),
    "a member's name": lambda text: zipped({f"notes/{text}.txt": text}),
    "a ZIP's comment": lambda text: zipped({"a": "plain"}, comment=text.encode()),
    "a ZIP in a ZIP": lambda text: zipped({"inner": zipped({"a": text})}),
    "tar.gz": lambda text: gzipped(tarred({"a": text.encode()})),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
    "a PDF's page": pdf,
    "a PDF's title": lambda text: pdf(title=text),
    "a PDF's attachment": lambda text: pdf(attachment=gzipped(text.encode())),
    "a JPEG's comment": lambda text: picture("JPEG", comment=text),
    "EXIF": lambda text: picture("JPEG", exif=samples.exif(artist=text)),
    "after a JPEG": lambda text: picture("JPEG") + zipped({"a": text}),
    "tEXt": png_saying,
    "zTXt": lambda text: png_saying(text, zip=True),
    "iTXt": lambda text: png_saying(text, "add_itxt", zip=True),
}


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("place", HIDING_PLACES)
def test_secrets_and_terms_are_found_in(screen, place):
    hide = HIDING_PLACES[place]
    assert screen(hide("Nothing of note")).status == "passed"
    screening = screen(hide(f"{TOKEN} {DECLARED} {TERM}"))
    assert screening.status == "blocked"
    assert sorted(found(screening)) == ["declared_secret", "github_token", "protected_term"]


@pytest.mark.parametrize(
    ("text", "category"),
    [
        ("AKIA" + "Q7R2M4X9B3K6T1W8", "aws_access_key"),
        ("-----BEGIN " + "PRIVATE KEY-----\n" + "MIIEvQ0B" * 8, "private_key"),
        ("postgres://app:" + "s3cr3tpw9" + "@db/app", "password_in_a_url"),
        ("<code>api_key=&quot;" + "Zx81Qp0Lm3Vb7Nc2Rt" + "&quot;</code>", "password_or_key"),
        (base64.b64encode(f"user:{DECLARED}".encode()).decode(), "declared_secret"),
        (f"<span>{TOKEN[:9]}</span><span>{TOKEN[9:]}</span>", "github_token"),
    ],
    ids=range(6),
)
def test_a_secret_is_named_by_its_class(screen, text, category):
    screening = screen(text)
    assert found(screening) == [category]
    assert screening.findings[0].message.endswith(" is in the file")


def test_hashes_placeholders_and_noise_pass(screen):
    assert screen(f"sha256:{noise(32).hex()} password=your-password-here").status == "passed"
    assert screen(noise(2 * BLOCK)).status == "passed"
    assert screen(b"").status == "passed"


@pytest.mark.parametrize(
    ("policy", "status"),
    [
        (Hygiene("block"), "blocked"),
        (Hygiene("review"), "review_required"),
        (Hygiene("allow"), "passed"),
        (Hygiene("allow", reviewed_terms=(TERM,)), "review_required"),
        (Hygiene("review", blocked_terms=(TERM,)), "blocked"),
        (Hygiene("allow", blocked_terms=("absent",), reviewed_terms=(TERM,)), "review_required"),
    ],
)
def test_the_policy_decides(screen, policy, status):
    assert screen(f"{TOKEN} {TERM}", policy).status == status


@pytest.mark.parametrize(
    "text",
    [
        "PROJECT NIGHTJAR's",
        "project\r\n    nightjar",
        "Project **Nightjar**",
        "Project&nbsp;<em>Night</em>jar",
        "<td>Project</td><td>Nightjar</td>",
        "Project Night\u00adjar",
        "\uff30roject Nightjar",
        "Project%20Nightjar",
        '"\\u0050roject\\nNightjar"',
    ],
)
def test_a_term_is_found_however_it_is_set(screen, text):
    assert found(screen(text)) == ["protected_term"]


@pytest.mark.parametrize("text", ["Project Nightjars", "Subproject Nightjar", "Project of the Nightjar"])
def test_a_term_is_whole_words(screen, text):
    assert screen(text).status == "passed"


def test_a_term_is_named_by_its_number_and_its_member(screen):
    policy = Hygiene(blocked_terms=("absent", "東京"), reviewed_terms=("C++",))
    screening = screen(zipped({"a.txt": "これは東京です", "b.txt": "in c++17"}), policy)
    assert [(each.message, each.blocking) for each in screening.findings] == [
        ('protected term 2 is in "a.txt" in the file', True),
        ('protected term 3 is in "b.txt" in the file', False),
    ]


@pytest.mark.parametrize("filler", [b" ", b"\0", b"-"], ids=["spaces", "binary", "one word"])
@pytest.mark.parametrize("pack", [bytes, gzipped])
def test_a_match_across_blocks_is_found(screen, filler, pack):
    text = f" {TOKEN} Projéct Nightjar ".encode()
    for before in (3, 20, 47, 51, 55):
        content = filler * (BLOCK - before) + text + filler * 9000
        screening = screen(pack(content), Hygiene(blocked_terms=("projéct nightjar",)))
        assert sorted(found(screening)) == ["github_token", "protected_term"], before


def test_the_end_of_a_block_is_not_the_end_of_a_word(screen):
    assert screen(b"a " * (BLOCK // 2 - 8) + b"Project Nightjars and more").status == "passed"


def nested(depth):
    return gzipped(nested(depth - 1)) if depth else b"plain"


@pytest.mark.parametrize(
    ("make", "obstacle"),
    [
        (lambda: zipped({"a": samples.CSV})[:-30], "damaged"),
        (lambda: gzipped(samples.JSON)[:-30], "damaged"),
        (lambda: zipped({"a": "plain"}, zipfile.ZIP_LZMA), "unreadable"),
        (lambda: pdf(password="open"), "unreadable"),
        (lambda: b"7z\xbc\xaf\x27\x1c" + noise(40), "unreadable"),
        (lambda: nested(limits.ARCHIVE_DEPTH + 1), "too_deep"),
    ],
    ids=["cut ZIP", "cut gzip", "LZMA", "encrypted", "7z", "deep"],
)
def test_what_cannot_be_looked_into_does_not_pass(screen, make, obstacle):
    screening = screen(make())
    assert (screening.status, found(screening)) == ("blocked", [obstacle])
    assert screen(make(), Hygiene("review")).status == "review_required"


def test_unpacking_is_bounded(screen, monkeypatch):
    assert screen(nested(limits.ARCHIVE_DEPTH)).status == "passed"
    monkeypatch.setattr(limits, "UNPACKED_BYTES", BLOCK)
    monkeypatch.setattr(limits, "ARCHIVE_MEMBERS", 3)
    assert screen(gzipped(bytes(BLOCK))).status == "passed"
    assert found(screen(gzipped(bytes(2 * BLOCK)))) == ["too_large"]
    assert found(screen(zipped(dict.fromkeys("abcd", "plain")))) == ["too_large"]


def test_the_media_type_tells_of_a_zip_behind_a_launcher(screen):
    content = b"#!/bin/sh\n" + zipped({"a": f"{TERM} " * 9})
    assert found(screen(content, media_type="application/zip")) == ["protected_term"]


# The bytes that give each class away.
IN_JPEG = {"comment": b"A remark", "exif": b"Ada", "icc": b"A profile", "iptc": b"Caption", "xmp": b"in Ulm"}
IN_PNG = {"comment": b"A remark", "exif": b"Ada", "icc": b"iCCP", "time": b"tIME", "xmp": b"in Ulm"}
PICTURES = pytest.mark.parametrize(
    ("name", "make", "marks"),
    [("jpeg", samples.jpeg_with_metadata, IN_JPEG), ("png", samples.png_with_metadata, IN_PNG)],
    ids=["jpeg", "png"],
)


def pixels(content):
    with Image.open(io.BytesIO(content)) as image:
        return image.tobytes()


@PICTURES
def test_only_the_denied_class_is_stripped(screen, cleaned, name, make, marks):
    for denied in marks:
        screening = screen(make(), denying(denied))
        assert (screening.status, screening.removed, screening.warnings) == ("passed", (denied,), ())
        assert {each for each, mark in marks.items() if mark not in cleaned.read_bytes()} == {denied}
        assert validators.validate(name, cleaned).state == "valid"
        assert pixels(cleaned.read_bytes()) == pixels(make())


@PICTURES
def test_with_all_denied_the_bare_picture_is_left(screen, cleaned, name, make, marks):
    assert set(screen(make(), denying(*METADATA_CLASSES)).removed) >= set(marks)
    assert cleaned.read_bytes() == picture(name)
    assert screen(picture(name), denying(*METADATA_CLASSES)).removed == ()


@PICTURES
def test_a_picture_that_cannot_be_stripped_is_blocked(screen, name, make, marks):
    for content, category in [(make()[:-20], "damaged_image"), (zipped({"a": make()}), "exif")]:
        screening = screen(content, denying("exif"))
        assert (screening.status, found(screening), screening.removed) == ("blocked", [category], ())


def test_a_second_picture_in_the_file_is_stripped_too(screen, cleaned):
    screen(picture("JPEG", exif=samples.exif()) * 2, denying("exif"))
    assert cleaned.read_bytes() == picture("JPEG") * 2


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_losing_the_orientation_is_warned_of(screen, format):
    screening = screen(picture(format, exif=samples.exif(orientation=6)), denying("exif"))
    assert screening.status == "passed"
    assert "orientation" in screening.warnings[0]


def test_what_is_stripped_is_not_held_against_the_picture(screen):
    content = picture("JPEG", comment=TOKEN)
    assert screen(content, denying("comment")).status == "passed"
    assert screen(content, denying("exif")).status == "blocked"
