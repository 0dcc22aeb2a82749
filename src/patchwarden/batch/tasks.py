"""What a worker can be asked to do. A request picks a task by name and never names code.

Each task's modules are imported when it is first run, so a coordinator loads none of them.
"""

import contextlib
import functools
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from patchwarden.batch.operator import Operator
from patchwarden.batch.work import Json, as_error, encode, error_reply
from patchwarden.errors import CannotEvaluate

if TYPE_CHECKING:
    from patchwarden.gate import Repositories


class Tasks:
    """Keeps repositories open from one job to the next. A remote worker has no `operator`."""

    def __init__(
        self,
        operator: Operator | None,
        *,
        allow_unsafe_rlimits_only: bool = False,
        allow_build_network: bool = False,
    ) -> None:
        self._operator, self._allow_unsafe = operator, allow_unsafe_rlimits_only
        self._allow_network = allow_build_network
        self._open = contextlib.ExitStack()
        self._tasks: dict[str, Callable[[Json], Json]] = {"check": self.check, "audit": self._audit}
        if operator:
            self._tasks["hidden-run"] = self._hidden_run
        else:
            self._tasks["hidden-order"] = self._hidden_order

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._open.close()
        if self._operator:
            self._operator.kept.close()

    @functools.cached_property
    def _repositories(self) -> "Repositories":
        from patchwarden.gate import Repositories

        return self._open.enter_context(Repositories())

    def answer(self, request: bytes) -> bytes:
        """One line of JSON, whatever goes wrong."""
        try:
            message = json.loads(request)
            if message["task"] not in self._tasks:
                raise CannotEvaluate("the worker does not take this kind of job")
            return encode({"result": self._tasks[message["task"]](message["job"])})
        except Exception as error:
            return encode(error_reply(as_error(error)))

    def check(self, job: Json) -> Json:
        from patchwarden.batch import check_task

        if self._operator:
            return check_task.judge_locally(job, self._repositories, self._operator)
        return check_task.judge_remotely(job, self._repositories)

    def _audit(self, job: Json) -> Json:
        from patchwarden.audit.jobs.worker import judge_job

        return judge_job(job)

    def _hidden_run(self, job: Json) -> Json:
        from patchwarden.batch.hidden_jobs import run_whole

        assert self._operator
        return run_whole(job, self._operator)

    def _hidden_order(self, job: Json) -> Json:
        from patchwarden.hidden import execute_order

        if job.get("unsafe_rlimits_only") and not self._allow_unsafe:
            raise CannotEvaluate(
                "the worker runs no code under --unsafe-rlimits-only unless it is started "
                "with that option too",
                code="unsafe_refused",
            )
        if (job.get("build") or {}).get("network") and not self._allow_network:
            raise CannotEvaluate(
                "the worker gives no build its network unless it is started with "
                "--allow-build-network",
                code="unsafe_refused",
            )
        return execute_order(job)


@functools.cache
def release() -> str:
    """A worker of another release might judge otherwise, so it refuses the job."""
    from importlib.metadata import version

    return version("patchwarden")
