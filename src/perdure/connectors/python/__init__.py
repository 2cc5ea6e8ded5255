"""Python actions and blocks, and the processes in which they run."""
