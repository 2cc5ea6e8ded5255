"""Commands, daemons and services, each in a process group of its own."""
