"""What a cache key takes from the nodes that a node needs."""

from collections.abc import Iterable

from perdure.engine import withheld
from perdure.languages.graph.reports import Product
from perdure.languages.graph.tasks import digest


def used(product: Product, name: str | None) -> object:
    """Returns what a key covers of one artifact or output, or of all of them. A program
    may depend on a file's name too.
    """
    files = {key: (file.path, file.digest, file.executable) for key, file in product.files.items()}
    if name in files:
        return files[name]
    if name is not None and isinstance(product.outputs, dict):
        return [name in product.outputs, product.outputs.get(name)]
    return [files, product.outputs, product.report]


def behind(needed: Iterable[Product]) -> str:
    """Returns a digest of these products and of all before them, at the cost of hashing these alone."""
    given = [[used(product, None), product.behind] for product in needed]
    return digest(given) if (origin := withheld.origin(given)) is None else withheld.stand_in(origin)
