"""What a cache key takes from the nodes that a node needs."""

from collections.abc import Iterable

from perdure.engine import withheld
from perdure.languages.graph.reports import Product
from perdure.languages.graph.tasks import digest


def used(product: Product, name: str | None) -> object:
    """An artifact or an output or, without a name, everything. A program may go by a file's name."""
    files = {key: (file.path, file.digest, file.executable) for key, file in product.files.items()}
    if name in files:
        return files[name]
    if name is not None and isinstance(product.outputs, dict):
        return [name in product.outputs, product.outputs.get(name)]
    return [files, product.outputs, product.report]


def behind(needed: Iterable[Product]) -> str:
    """Stands for these products and all before them, at the cost of these alone."""
    given = [[used(each, None), each.behind] for each in needed]
    return digest(given) if (origin := withheld.origin(given)) is None else withheld.stand_in(origin)
