"""Fitting models with scikit-learn and torch. Nothing here touches the database."""
