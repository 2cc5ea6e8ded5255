"""`replay`: reconstructing a run, evaluating it again, and continuing it with another source."""
