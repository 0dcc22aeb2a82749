"""Celery as both ends use it: JSON only, no remote control, and states that stay plain data."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator
from typing import Any

from celery import Celery
from celery.backends.redis import RedisBackend
from celery.exceptions import Ignore
from kombu.exceptions import KombuError
from redis import AuthenticationError, RedisError

from patchwarden.batch.ledger import SENT
from patchwarden.limits.batch import HEARTBEAT_SECONDS, KEPT_SECONDS

QUEUE = "patchwarden"
TASK = "patchwarden.job.v2"
ANY_JOB = "any"
"""The id of a state that changes while any worker is at any batch's job."""

LOGIN_ERROR = AuthenticationError
BROKER_ERRORS = (RedisError, KombuError, OSError)

_KEEPALIVE = {socket.TCP_KEEPIDLE: 5, socket.TCP_KEEPINTVL: 5, socket.TCP_KEEPCNT: 4}
"""A broker's machine that loses power closes no connection, and a worker would wait on for ever."""


class PlainBackend(RedisBackend):  # type: ignore[misc]
    task_keyprefix = "patchwarden:state:"

    def on_task_call(self, *_: object) -> None:
        """The coordinator looks states up, so it subscribes to none."""

    def meta_from_decoded(self, meta: object) -> object:
        """Celery's own would build the exception that a stored failure names."""
        return meta

    def get(self, key: bytes) -> object:
        """Wait out a restart of Redis, as writing does."""
        return self.ensure(super().get, (key,))

    @contextlib.contextmanager
    def working_at(self, task_id: str) -> Iterator[None]:
        """Renew a job's state while the block runs, or drop a job that nobody waits for.

        Celery's own heartbeat names no task, and stops while a worker reconnects or winds down.
        """
        if self.get(self.get_key_for_task(task_id)) != SENT:
            raise Ignore
        done = threading.Event()

        def renew() -> None:
            with contextlib.suppress(*BROKER_ERRORS):
                for each in (task_id, ANY_JOB):
                    self.store_result(each, time.time(), "STARTED")

        def keep_renewing() -> None:
            while not done.wait(HEARTBEAT_SECONDS):
                renew()

        renew()
        thread = threading.Thread(target=keep_renewing, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()  # so that no renewal replaces the result


def create(url: str, tls: dict[str, Any] | None) -> Celery:
    """An application for the Redis at `url`, which keeps both the queue and the states."""
    app = Celery("patchwarden", set_as_current=False, fixups=[])
    app.backend_cls = f"{__name__}:PlainBackend+{url}"
    app.conf.update(
        broker_url=url,
        broker_use_ssl=tls,
        broker_transport_options={
            # Else Redis keeps a copy of each job that was taken, and an acknowledgement that fails
            # while it restarts leaves the worker counting itself busy for good.
            "ack_emulation": False,
            "socket_connect_timeout": 5,
            "socket_timeout": 30,
            "socket_keepalive": True,
            "socket_keepalive_options": _KEEPALIVE,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        redis_backend_use_ssl=tls,
        redis_socket_connect_timeout=5,
        redis_socket_timeout=30,
        result_backend_thread_safe=True,
        result_expires=KEPT_SECONDS,
        accept_content=["json"],
        task_default_queue=QUEUE,
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_redirect_stdouts=False,
    )
    return app
