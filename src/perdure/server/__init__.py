"""What `perdure serve` does with nobody watching: it resumes runs that are due, and fires triggers.

It knows nothing of HTTP, and changes runs only through `runs.client`. Each execution is a process of its
own, which survives the server. The package may import `hosting`, `runs` and the layers below them.
"""
