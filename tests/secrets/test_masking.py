import base64
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perdure import limits
from perdure.engine import withheld
from perdure.secrets import credentials
from perdure.secrets.masking import Secrets
from perdure.secrets.matching import Patterns
from perdure.secrets.sealing import seal, unseal
from perdure.secrets.streams import StreamMask

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zq8Kd02LmVx71RtYb5NcWe39HsJu46PaGf1o"
KEY = f"-----BEGIN RSA PRIVATE {'KEY'}-----\n{RANDOM * 2}\n{RANDOM}==\n-----END RSA PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    "text",
    [
        f"ghp_{RANDOM}",
        f"token is sk-proj-{RANDOM}.",
        "AKIA" + RANDOM[:16].upper(),
        f"Authorization: Bearer {RANDOM}",
        f'{{"api_key": "{RANDOM}"}}',
        f"DB_PASSWORD={RANDOM}",
        f"postgres://app:{RANDOM[:9]}@db/main",
        KEY,
        KEY.replace("\n", "\\n"),
    ],
)
def test_a_credential_is_masked(text):
    assert RANDOM[:8].lower() not in Secrets({}, guessing=True).mask(text).lower()
    assert Secrets({}, guessing=False).mask(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "ec2-x9f3k2q8z7w1v5b4n6m0.compute.example.net",
        "commit 308e01a557d31965d9063e265bf9e4deefa768c2",
        "task-0123456789abcdefghijklmnop disk-0123456789abcdefghijklmnop",
        "password: $DATABASE_PASSWORD_2024",
        "api_key=${SOME_LONG_VARIABLE_1} api_key: your-api-key-here-123",
        "Authorization: Bearer {token.stdout.with.more}",
        "password = settings.database_password",
        'private_key: /etc/ssl/private/server-2024.pem password=getpass.getpass("Password 1: ")',
        "https://user:$TOKEN@host/ https://user:{props.token}@host/ http://localhost:8080/a@b",
        "A key starts with -----BEGIN RSA PRIVATE KEY----- and then goes on for a good many lines more.",
    ],
)
def test_what_only_looks_random_is_left_alone(text):
    assert list(credentials.find(text)) == []


@given(
    st.lists(st.sampled_from(["first line\nsecond", "first", " line", "\n", "é", f" ghp_{RANDOM} ", KEY])),
    st.data(),
)
def test_a_stream_is_masked_alike_wherever_it_is_split(pieces, data):
    secrets, text = Secrets({"S": "first line\nsecond"}, guessing=True), "".join(pieces)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    mask = StreamMask(secrets)
    streamed = "".join(mask.feed(text[a:b]) for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True))
    assert streamed + mask.end() == secrets.mask(text)


@given(st.data())
def test_a_wrapped_secret_is_masked_in_a_stream_wherever_it_is_split(data):
    secrets = Secrets({"S": RANDOM * 3}, guessing=data.draw(st.booleans()))
    encoded = base64.encodebytes(bytes(data.draw(st.integers(0, 60))) + RANDOM.encode() * 3).decode()
    text = encoded.replace("\n", data.draw(st.sampled_from(["\n", "\r\n", "\n  ", "\\n", "\\r\\n"])))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    mask = StreamMask(secrets)
    streamed = "".join(mask.feed(text[a:b]) for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True))
    shown = streamed + mask.end()
    assert shown == secrets.mask(text)
    assert len(re.sub(r"[A*\s=]|\\.", "", shown)) <= 3


@pytest.mark.parametrize("before", ["%22", "a\\n", "\x1b[1m", "\x1b[0;32m"])
def test_a_credential_is_found_after_an_escape(before):
    assert Secrets({}, guessing=True).mask(f"{before}ghp_{RANDOM}") == f"{before}***"


def test_a_value_that_follows_its_prompt_after_a_pause_is_masked():
    mask = StreamMask(Secrets({}, guessing=True))
    assert mask.feed("password: ") + mask.pause() == "password: "
    assert mask.feed(f"{RANDOM}\n") == "***\n"


def test_a_secret_is_found_across_the_windows_of_a_large_file():
    data = bytes(limits.MIB - 9) + RANDOM.encode() + bytes(limits.MIB)
    assert Secrets({"S": RANDOM, "T": "absent"}, guessing=True).found_in(data) == {RANDOM}


@given(st.integers(0, len(RANDOM) - 12), st.integers(12, len(RANDOM)))
def test_a_piece_of_a_random_secret_is_masked(start, length):
    secrets = Secrets({"S": RANDOM}, guessing=False)
    assert secrets.mask(f"LINE 1: ...{RANDOM[start : start + length]}' VALID") == "LINE 1: ...***' VALID"


def test_a_piece_of_a_name_is_not():
    secrets = Secrets({"S": "postgres-staging-7.example.com"}, guessing=False)
    assert secrets.mask("postgres-staging-8.example.com") == "postgres-staging-8.example.com"


def test_a_pause_shows_a_prompt_but_not_the_start_of_a_secret():
    mask = StreamMask(Secrets({"S": "hunter2-hunter2"}, guessing=True))
    assert mask.feed("Code? hunt") + mask.pause() == "Code? "
    assert mask.feed("er2-hunter2\n") + mask.pause() == "***\n"


@given(st.lists(st.sampled_from(["old-value-1", "***", "x", " ", "😀"])).map("".join))
def test_a_reference_is_filled_with_todays_value_or_with_a_stand_in(text):
    stored, seals = seal({"a/b": [text]}, "v", Secrets({"S": "old-value-1"}, guessing=True), is_secret=False)
    assert "old-value-1" not in str(stored)
    today, unnamed = Secrets({"S": "new"}, guessing=True), {at: each.unnamed() for at, each in seals.items()}
    for given_seals, filling in ((seals, "new"), (unnamed, withheld.stand_in("1"))):
        assert unseal(stored, "v", given_seals, today, "1") == {"a/b": [text.replace("old-value-1", filling)]}


WORDS = st.text("ab", min_size=1, max_size=9)


@pytest.mark.parametrize("padding", [0, 200])
@given(patterns=st.sets(WORDS, min_size=1), text=st.text("ab", max_size=30))
def test_few_and_many_patterns_are_found_alike(padding, patterns, text):
    known = Patterns()
    for each in [*patterns, *(f"other-{number}" for number in range(padding))]:
        known.add(each)
    places = range(len(text))
    expected = {(at, at + len(each)) for each in patterns for at in places if text.startswith(each, at)}
    assert set(known.occurrences(text)) == expected
    unfinished = (
        at for at in places for each in patterns if each.startswith(text[at:]) and each != text[at:]
    )
    assert known.start_of_unfinished(text) == next(unfinished, len(text))


@pytest.mark.parametrize("secret", ["wJalrXUtnFEMI/K7MDENG+bPx Rfi(CY)zz", "abcdefghij" * 8])
def test_a_secret_is_masked_as_libraries_encode_it(secret):
    data = secret.encode()
    spellings = [quote(secret), quote_plus(secret), base64.encodebytes(data).decode()]
    spellings += [base64.b64encode(prefix + data + b"\n").decode() for prefix in (b"ci:", b"bot:", b"user:")]
    for spelling in spellings:
        shown = Secrets({"TOKEN": secret}, guessing=False).mask(spelling)
        assert len(shown.replace("***", "")) <= 12, spelling
