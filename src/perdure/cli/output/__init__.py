"""What the command line prints, and the questions that it asks on a terminal."""
