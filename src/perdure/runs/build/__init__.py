"""`build`: how a graph's build starts, ends and is taken up again.

This is the only part of `runs` that may import the graph form.
"""
