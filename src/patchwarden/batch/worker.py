"""A Celery worker. It takes a ticket, fetches the job, and says that it lives until it replies."""

import contextlib
import logging
import os
import socket
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import cast

from patchwarden.batch import broker as names
from patchwarden.batch.broker import Broker
from patchwarden.batch.tasks import Tasks, release
from patchwarden.batch.work import Json, encode, error_reply
from patchwarden.batch.workers import Workers
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.limits.batch import HEARTBEAT_SECONDS, ID_CHARACTERS, SILENCE_SECONDS

_REPLIES_KEPT_SECONDS = 600


def serve(
    broker: str,
    *,
    jobs: int | None = None,
    name: str | None = None,
    allow_unsafe_rlimits_only: bool = False,
    on_event: Callable[[Json], None] = lambda _: None,
) -> None:
    """Serve a broker's jobs until SIGTERM or SIGINT. This takes over the process.

    `on_event` gets `ready`, `warning` and, in the process that does the job, `started` and
    `finished`. An event holds no password and nothing of a job's content.
    """
    address = Broker.parse(broker)
    processes = Workers(jobs=jobs).processes
    name = _checked_name(f"{socket.gethostname()}:{os.getpid()}" if name is None else name)
    address.client().close()
    for variable in [each for each in os.environ if each.startswith("CELERY_")]:
        del os.environ[variable]  # they would win over the settings made here

    from celery import signals

    def tell(event: str, **details: object) -> None:
        on_event({"event": event, "worker": name, **details})

    desk = _Desk(address, name, allow_unsafe_rlimits_only, tell)
    log = _Log(lambda message: tell("warning", message=address.scrub(message)[:500]))
    ready = {"broker": str(address), "processes": processes}
    signals.setup_logging.connect(lambda **_: logging.getLogger().addHandler(log), weak=False)
    signals.worker_ready.connect(lambda **_: tell("ready", **ready), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: desk.close(), weak=False)
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")

    app = address.celery()

    @app.task(name=names.TASK)  # type: ignore[untyped-decorator]
    def job(run: str, number: int, ticket: int, coordinators_release: str) -> None:
        desk.take(run, number, ticket, coordinators_release)

    quiet = dict.fromkeys(("quiet", "without_gossip", "without_mingle", "without_heartbeat"), True)
    worker = app.Worker(concurrency=processes, pool="prefork", **quiet)
    # Something in the queue that is no message at all should cost a reconnection, not the worker.
    worker.consumer.connection_errors += (ValueError, KeyError, TypeError)
    worker.start()
    if worker.exitcode:
        raise CannotEvaluate(f"the worker for {address} stopped; see the warnings above")


class _Desk:
    """One process's place of work. Repositories stay open while the jobs are of one batch."""

    def __init__(self, broker: Broker, name: str, unsafe: bool, tell: Callable[..., None]) -> None:
        self._redis = broker.client()  # it opens connections anew after a fork
        self._name, self._unsafe, self._tell = name, unsafe, tell
        self._run: str | None = None
        self._tasks = Tasks(None)

    def take(self, run: str, number: int, ticket: int, coordinators_release: str) -> None:
        if not self._redis.hexists(names.jobs_key(run), str(number)):
            return  # answered by another, or its batch has ended
        head = encode({"job": number, "ticket": ticket, "worker": self._name})
        with self._heartbeat(run, head):
            self._tell("started", batch=run, job=number, pid=os.getpid())
            request = cast(bytes | None, self._redis.hget(names.jobs_key(run), str(number)))
            if request is None:
                return
            reply = self._answer(run, request, coordinators_release)
            self._say(run, b'%s,"reply":%s}' % (head[:-1], reply))
        self._tell("finished", batch=run, job=number)

    def close(self) -> None:
        self._tasks.close()

    def _answer(self, run: str, request: bytes, coordinators_release: str) -> bytes:
        if coordinators_release != release():
            problem = (
                f"the worker {self._name} runs patchwarden {release()}, not "
                f"{coordinators_release}; install one release on every machine"
            )
            return encode(error_reply(CannotEvaluate(problem, code="worker_release")))
        if run != self._run:
            self._tasks.close()
            self._run, self._tasks = run, Tasks(None, allow_unsafe_rlimits_only=self._unsafe)
        return self._tasks.answer(request)

    @contextlib.contextmanager
    def _heartbeat(self, run: str, message: bytes) -> Iterator[None]:
        from redis import RedisError

        done = threading.Event()

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                with contextlib.suppress(RedisError):
                    self._say(run, message)

        self._say(run, message)
        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _say(self, run: str, message: bytes) -> None:
        say = self._redis.pipeline()
        say.rpush(names.replies_key(run), message)
        say.expire(names.replies_key(run), _REPLIES_KEPT_SECONDS)
        say.set(names.BUSY_KEY, "1", ex=int(SILENCE_SECONDS))
        say.execute()


class _Log(logging.Handler):
    """Celery's warnings as one line each, with no traceback."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        super().__init__(logging.WARNING)
        self._warn = warn

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "py.warnings":  # those are for programmers
            self._warn(record.getMessage().strip().partition("\n")[0])


def _checked_name(name: str) -> str:
    if not name.isprintable() or not 1 <= len(name) <= ID_CHARACTERS:
        raise InputError(f"--name must be 1 to {ID_CHARACTERS} printable characters")
    return name
