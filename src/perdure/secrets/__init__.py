"""Keeps secrets out of the store and off the terminal, without ever passing a mask off as a value.

Pure: it is handed the secrets' values. Imports only `engine` and the layers below it.
"""
