"""Node graphs, matrices and builds: FreshForge's files, with perdure's own keys for files and policy.

`spec` and `matrix` read what FreshForge reads, and `tasks` and `build_section` read what perdure adds.
`workflow` joins them, and `interpreter` runs the result. The `freshforge_*` modules print FreshForge's JSON.
The package imports no other form.
"""
