"""The server's HTTP interface: the page, the JSON API and webhooks, and also the self-contained report of
a run.

It changes runs only through `runs.client`, and has `server` execute them. It may import `server` and the
layers below it.
"""
