"""`build`: how a graph's build starts, ends and is taken up again."""
