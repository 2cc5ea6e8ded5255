"""The conformance suite for perdure's Workfile syntax. README.md describes it.

The folders of cases are data. `runner` judges an implementation by them, and `checks` checks the suite
itself. None of this imports perdure.
"""
