"""The files of graphs and builds: digests, the cache, validation, hygiene and publication.

It carries out the steps that a graph asks for around its actions, and records nothing. Every file is
streamed. It imports `store`, `connectors`, `languages` and the layers below them.
"""
