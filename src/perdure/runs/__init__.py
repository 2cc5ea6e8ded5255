"""What may be done to a run: starting, executing, deciding on, reading and removing it.

`client` is the way in for the front ends, and each operation has the module of its name. This is where
workflows, the executor and the store meet. Nothing here prints or reads a terminal: it asks a `Host` to.
The package may import `execution` and the layers below it.
"""
