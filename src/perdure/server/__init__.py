"""What `perdure serve` does with nobody watching: it wakes runs, and starts them on their triggers.

It knows nothing of HTTP. Each execution is a process of its own, which the server can do without.
"""
