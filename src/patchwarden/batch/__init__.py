"""Many jobs: in this process, on a process pool, or on Celery workers."""

from patchwarden.batch.dispatch import map_jobs
from patchwarden.batch.rows import Row
from patchwarden.batch.run import run_batch
from patchwarden.batch.worker import serve
from patchwarden.batch.workers import Workers

__all__ = ["Row", "Workers", "map_jobs", "run_batch", "serve"]
