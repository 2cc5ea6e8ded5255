"""Sends each case to an implementation over a line protocol, and judges what it reports."""
