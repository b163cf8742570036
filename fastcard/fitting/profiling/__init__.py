"""`fc.profile`."""
