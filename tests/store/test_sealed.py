"""A sealed item opens only whole, under its own name, and with its key."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from perdure.store import sealed
from perdure.store.keys import Key, Keys

KEY = Key("one")
FRAME = 4 + 12 + 3 + 16


@pytest.fixture
def path(tmp_path):
    sealed.write(tmp_path / "item", "name", [b"abc", b"", b"def"], KEY)
    return tmp_path / "item"


def test_any_of_the_keys_at_hand_opens_it(path):
    assert list(sealed.read(path, "name", [Key("two"), KEY])) == [b"abc", b"def"]


@pytest.mark.parametrize(("name", "keys"), [("other", [KEY]), ("name", [Key("two")]), ("name", [])])
def test_another_name_or_key_does_not(path, name, keys):
    with pytest.raises(sealed.Unopenable):
        list(sealed.read(path, name, keys))


def test_one_that_is_cut_short_or_reordered_does_not_open(path):
    whole = path.read_bytes()
    swapped = whole[FRAME : 2 * FRAME] + whole[:FRAME] + whole[2 * FRAME :]
    for content in (swapped, *(whole[:length] for length in range(len(whole)))):
        path.write_bytes(content)
        with pytest.raises(sealed.Unopenable):
            list(sealed.read(path, "name", [KEY]))


def test_those_who_make_the_key_at_once_get_the_same(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        texts = set(pool.map(lambda _: Keys({"HOME": str(tmp_path)}).for_sealing.text, range(8)))
    assert texts == {(tmp_path / ".config/perdure/key").read_text().strip()}
