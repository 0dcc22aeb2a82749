"""Run work in this process, on the local pool, or on a broker's workers."""

import json
from collections.abc import Callable, Generator, Hashable, Iterable, Sized
from dataclasses import replace
from typing import Literal

from patchwarden.batch.operator import Operator
from patchwarden.batch.tasks import Tasks
from patchwarden.batch.work import Answer, Json, Supply, T, Work, read_reply
from patchwarden.batch.workers import Workers
from patchwarden.errors import PatchwardenError


def map_jobs(
    task: Literal["audit"],
    jobs: Iterable[Json],
    *,
    workers: Workers | None = None,
    key: Callable[[Json], Hashable] | None = None,
) -> Generator[tuple[int, Json | PatchwardenError], None, None]:
    """Each job's index and its result or error, exactly once, as they finish."""

    def work(index: int, job: Json) -> Work[tuple[int, Json | PatchwardenError]]:
        neighbourhood = key(job) if key else index
        return Work(task, lambda: job, lambda answer: (index, answer.value), neighbourhood)

    workers = workers or Workers()
    if workers.jobs is None and workers.broker is None and _at_most_one(jobs):
        workers = replace(workers, jobs=1)
    return dispatch((work(index, job) for index, job in enumerate(jobs)), workers, Operator())


def dispatch(supply: Supply[T], workers: Workers, operator: Operator) -> Generator[T, None, None]:
    if workers.broker is not None:
        return _run_on_broker(supply, workers.broker, workers)
    if workers.processes > 1:
        from patchwarden.batch.pool import run_on_pool

        return run_on_pool(supply, workers, operator)
    return _run_here(supply, operator)


def _run_on_broker(supply: Supply[T], url: str, workers: Workers) -> Generator[T, None, None]:
    from patchwarden.batch.broker import Broker

    broker = Broker.parse(url)
    with broker.connect() as app:
        from patchwarden.batch.coordinator import Coordinator  # only with the extra

        yield from Coordinator(app, broker, workers, supply).run()


def _run_here(supply: Supply[T], operator: Operator) -> Generator[T, None, None]:
    with Tasks(operator) as tasks:
        for work in filter(None, supply):
            if isinstance(request := work.request(), bytes):
                yield work.finish(Answer(read_reply(json.loads(tasks.answer(request)))))
            else:
                yield work.finish(request)


def _at_most_one(jobs: Iterable[Json]) -> bool:
    return isinstance(jobs, Sized) and len(jobs) <= 1
