"""Git, for version-1 runs. Only the command line and the public entry point import this, and hand it in."""
