import pytest

from crowdwise.benchmark.local_service import throwaway_service


@pytest.fixture(scope="module")
def service():
    with throwaway_service() as local:
        yield local
