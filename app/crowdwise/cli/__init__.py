"""The `crowdwise` command."""
