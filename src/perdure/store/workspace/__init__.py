"""The files that a run has written, as its database retains them."""
