"""Simulated and recorded crowds, which reach the service through the client alone."""
