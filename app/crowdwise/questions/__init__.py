"""The kinds of question. Each one's rules are in its own module, and nowhere else."""
