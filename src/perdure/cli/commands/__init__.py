"""The commands. Each parses its arguments, calls the product and prints the result."""
