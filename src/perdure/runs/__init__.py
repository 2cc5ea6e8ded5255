"""The life of a run: starting, executing, deciding on, inspecting and ending it.

This is where the engine, the store and the connectors meet. It prints nothing and reads no terminal, but
asks a `Host` to. It may import every layer except `cli`.
"""
