"""What always belongs to one machine: private files, the spool and the process log."""
