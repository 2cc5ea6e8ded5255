"""No module imports itself, however indirectly, not even inside a function or under TYPE_CHECKING."""

import graphlib

import grimp


def test_the_modules_can_be_put_in_an_order_in_which_each_imports_only_earlier_ones():
    graph = grimp.build_graph("perdure", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A cycle raises CycleError, which lists its modules.
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("perdure.errors") < order.index("perdure.cli.main")
