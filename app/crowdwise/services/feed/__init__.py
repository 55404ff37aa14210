"""The labels that changed since a cursor."""
