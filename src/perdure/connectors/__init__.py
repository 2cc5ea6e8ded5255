"""What touches the world: commands, files, HTTP and Python, and the catalog of actions.

A connector does one action and reports what happened. It records nothing and retries nothing, and imports
neither the store nor a language.
"""
