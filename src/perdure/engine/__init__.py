"""The engine: runs programs that ask for steps, and takes the outcomes back one at a time.

It does no I/O and reads no clock. The order of the outcomes is its only source of nondeterminism, so
feeding it a journal's outcomes rebuilds a run exactly.

It also owns what a step is, in every form: its path (`step_path`), its tries (`retry`), its `timeout`, what
follows an unknown outcome (`unknown_outcome` and `attempts`), and what a `dry_run` does with it. A form only
translates its syntax into these policies.

It may import `definition`, `errors` and `lazy_regex`.
"""
