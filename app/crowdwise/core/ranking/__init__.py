"""Ranks the systems that made the candidates of pairs. The unit of evidence is the item."""
