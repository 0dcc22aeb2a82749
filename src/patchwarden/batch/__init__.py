"""Many jobs, on a process pool or on Celery workers."""
