"""crowdwise: the best labels for a budget."""
