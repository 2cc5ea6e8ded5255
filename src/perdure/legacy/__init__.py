"""Git, for version-1 runs. Only the front ends and `hosting` import this package, and hand its reader to
the client."""
