"""A Celery worker. A job is a task; while at it, the worker renews its state once a second."""

import logging
import os
import socket
import warnings
from collections.abc import Callable
from typing import Any

from patchwarden.batch.broker import Broker
from patchwarden.batch.tasks import Tasks, release
from patchwarden.batch.work import Json, encode, error_reply
from patchwarden.batch.workers import Workers
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.limits.batch import ID_CHARACTERS


def serve(
    broker: str,
    *,
    jobs: int | None = None,
    name: str | None = None,
    allow_unsafe_rlimits_only: bool = False,
    allow_build_network: bool = False,
    on_event: Callable[[Json], None] = lambda _: None,
) -> None:
    """Serve a broker's jobs until SIGTERM or SIGINT. This takes over the process.

    `on_event` gets `ready`, `warning` and, in the process that does the job, `started` and
    `finished`. An event holds no password and nothing of a job's content.
    """
    address = Broker.parse(broker)
    processes = Workers(jobs=jobs).processes
    name = f"{socket.gethostname()}:{os.getpid()}" if name is None else name
    if not name.isprintable() or not 1 <= len(name) <= ID_CHARACTERS:
        raise InputError(f"--name must be 1 to {ID_CHARACTERS} printable characters")
    for variable in [each for each in os.environ if each.startswith("CELERY_")]:
        del os.environ[variable]  # they would win over the settings made here
    app = address.connect()

    from celery import signals  # only with the extra
    from kombu.transport.virtual import QoS

    from patchwarden.batch.celery_app import TASK

    QoS.restore_at_shutdown = False  # where it cannot put a job back, it would write it to /tmp

    def tell(event: str, **details: object) -> None:
        on_event({"event": event, "worker": name, **details})

    desk = _Desk(
        name,
        lambda: Tasks(
            None,
            allow_unsafe_rlimits_only=allow_unsafe_rlimits_only,
            allow_build_network=allow_build_network,
        ),
    )
    log = _Log(lambda message: tell("warning", message=address.scrub(message)[:500]))
    ready = {"broker": str(address), "processes": processes}
    signals.setup_logging.connect(lambda **_: logging.getLogger().addHandler(log), weak=False)
    signals.worker_ready.connect(lambda **_: tell("ready", **ready), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: desk.tasks.close(), weak=False)
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")

    @app.task(name=TASK, bind=True)  # type: ignore[untyped-decorator]
    def job(task: Any, run: str, number: int, their_release: str, request: str) -> Json:
        with app.backend.working_at(task.request.id):
            tell("started", batch=run, job=number, pid=os.getpid())
            reply = desk.answer(run, their_release, request.encode())
        tell("finished", batch=run, job=number)
        return {"worker": name, "reply": reply.decode()}

    quiet = dict.fromkeys(("quiet", "without_gossip", "without_mingle", "without_heartbeat"), True)
    worker = app.Worker(concurrency=processes, pool="prefork", **quiet)
    # Something in the queue that is no message at all should cost a reconnection, not the worker.
    worker.consumer.connection_errors += (ValueError, KeyError, TypeError)
    worker.start()
    if worker.exitcode:
        raise CannotEvaluate(f"the worker for {address} stopped; see the warnings above")


class _Desk:
    """One process's place of work. Repositories stay open while the jobs are of one batch."""

    def __init__(self, name: str, new_tasks: Callable[[], Tasks]) -> None:
        self._name, self._new_tasks = name, new_tasks
        self._run: str | None = None
        self.tasks = Tasks(None)

    def answer(self, run: str, their_release: str, request: bytes) -> bytes:
        if their_release != release():
            problem = (
                f"the worker {self._name} runs patchwarden {release()}, not "
                f"{their_release}; install one release on every machine"
            )
            return encode(error_reply(CannotEvaluate(problem, code="worker_release")))
        if run != self._run:
            self.tasks.close()
            self._run, self.tasks = run, self._new_tasks()
        return self.tasks.answer(request)


class _Log(logging.Handler):
    """Celery's warnings as one line each, with no traceback."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._warn = warn

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "py.warnings":  # those are for programmers
            self._warn(record.getMessage().strip().partition("\n")[0])
