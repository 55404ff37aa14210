"""The JSON API: handlers authorise, open a transaction and delegate."""
