"""The drivers, which supply the outcomes of actions: from this machine, from workers, or for a dry run."""
