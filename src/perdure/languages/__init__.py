"""The forms of workflow. Each turns source bytes into a checked program that yields the engine's requests.

`registry` lists the forms, `loader` reads a file of any of them, and `workflow` is what comes out. Each form
has a folder, and `common` has what they share. All of it is deterministic: it imports only the packages below
it, and no store, connector, clock or process code.
"""
