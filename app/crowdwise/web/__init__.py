"""The pages: templates, and scripts that use the JSON API like any other client."""
