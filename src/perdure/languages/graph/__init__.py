"""Node graphs, matrices and builds: FreshForge's files, with keys of our own for files and policy.

`spec` and `matrix` read what FreshForge reads, `tasks` and `build_section` what we add. `workflow` joins
them, and `interpreter` runs the result. `reports` is what a run records, and `records` how it is printed.
"""

GRAPH_NOTE = "graph"
NODES_NOTE = "graph_nodes"
