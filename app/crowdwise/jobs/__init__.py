"""Background work, the same under Celery and the embedded trainer."""
