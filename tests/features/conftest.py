from tests.api.conftest import http, new_project

__all__ = ["http", "new_project"]
