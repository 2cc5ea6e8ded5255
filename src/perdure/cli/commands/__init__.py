"""The commands, each in the module of its name. A command parses its arguments, calls the client and
prints."""
