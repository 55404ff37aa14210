"""What the service does, inside a transaction that the caller opens and commits."""
