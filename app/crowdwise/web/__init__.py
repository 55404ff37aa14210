"""The pages: static files that use the JSON API like any other client."""
