"""The Celery worker. Start it with `crowdwise worker`."""
