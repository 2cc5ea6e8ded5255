"""When a sealer reads the user's key file."""

from perdure.execution.sealed_values import Sealer
from perdure.store.sqlite.paths import Store


def sealer_in(folder):
    return Sealer(Store(folder / "store").files("r"), {"XDG_CONFIG_HOME": str(folder / "config")})


def test_the_key_file_is_read_once_for_all_items(tmp_path):
    first, second = (sealer_in(tmp_path).add("value", {"n": n}) for n in (1, 2))
    sealer = sealer_in(tmp_path)
    assert sealer.header(first) == {"n": 1}
    sealer.user_keys.file.unlink()
    assert sealer.header(second) == {"n": 2}


def test_a_key_that_sealing_makes_later_is_found(tmp_path):
    sealer = sealer_in(tmp_path)
    assert sealer.keys == []
    assert sealer.header(sealer.add("value", {"n": 1})) == {"n": 1}
