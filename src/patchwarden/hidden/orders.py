"""A run's middle step as plain JSON, for another machine: a snapshot and inputs in, answers out.

An order holds no case id, expected value, nonce or key. What comes back is untrusted.
"""

import json
import secrets
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

from patchwarden import sandbox, strict_json
from patchwarden.errors import CannotEvaluate, InputError, LimitExceeded
from patchwarden.hidden.adapters import checked_adapters
from patchwarden.hidden.build_step import BuildResult, BuildStep, runnable
from patchwarden.hidden.driver_protocol import Reason
from patchwarden.hidden.execution import Answers, SuiteRunner
from patchwarden.hidden.options import HiddenOptions
from patchwarden.hidden.suite import PATCHWARDEN, RANGES, Call, Suite, SuiteLimits
from patchwarden.limits.hidden import BUILD_LOG_CHARACTERS, ORDER_BYTES
from patchwarden.sandbox.workspace.layout import Confinement
from patchwarden.source.objects import encode_name
from patchwarden.source.snapshot import SourceFile

_VERSION = 1
_MECHANISMS = ("cgroup-v1", "cgroup-v2", "rlimits")


class _Build(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A build step, less its mounts: an order may not choose which files a worker shows."""

    command: str
    seconds: Annotated[float, msgspec.Meta(gt=0)]
    memory_mb: Annotated[int, msgspec.Meta(gt=0)] | None
    environment: dict[str, str]
    network: bool


class _Order(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    schema_version: int
    order_id: str
    image_digest: str
    provider: str
    unsafe_rlimits_only: bool
    limits: SuiteLimits
    calls: tuple[Call, ...]
    files: list[tuple[bytes, str, bytes]]
    """Path, mode and content; a path need not be UTF-8."""
    adapters: dict[str, str] = {}
    build: _Build | None = None


class _Outputs(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    order_id: str
    source_digest: str
    answers: Answers
    built_digest: Annotated[str, msgspec.Meta(pattern=r"^sha256:[0-9a-f]{64}\Z")] | None = None
    build_log: Annotated[str, msgspec.Meta(max_length=BUILD_LOG_CHARACTERS)] = ""


def gather_files(files: Iterable[SourceFile]) -> list[SourceFile]:
    gathered, size = [], 0
    for file in files:
        size += len(file.data)
        if size > ORDER_BYTES:
            raise LimitExceeded(
                f"the tree is past the limit of {ORDER_BYTES:,} bytes for a run on another "
                "machine; run it locally"
            )
        gathered.append(file)
    return gathered


def make_order(suite: Suite, options: HiddenOptions, files: list[SourceFile]) -> dict[str, Any]:
    return _plain(
        _Order(
            schema_version=_VERSION,
            order_id=secrets.token_hex(16),
            image_digest=options.image_digest,
            provider=options.provider,
            unsafe_rlimits_only=options.unsafe_rlimits_only,
            limits=suite.limits,
            calls=suite.calls,
            files=[(encode_name(file.path), file.mode, file.data) for file in files],
            adapters=suite.adapters,
            build=_portable(options.build) if options.build else None,
        )
    )


def execute_order(order: dict[str, Any]) -> dict[str, Any]:
    """Run an order from `Verifier.prepare` on this machine, for `Verifier.conclude`."""
    strict_json.require_version(order, _VERSION, what="the order")
    parsed = strict_json.convert(order, _Order, what="the order")
    _require_bounded(parsed)
    provider = sandbox.get_provider(parsed.provider, unsafe_rlimits_only=parsed.unsafe_rlimits_only)
    image = sandbox.open_image(parsed.image_digest, check=False)  # every run checks it
    runner = SuiteRunner(
        provider, image, parsed.limits, checked_adapters(parsed.adapters, "the order")
    )
    files = (
        SourceFile(path.decode(errors="surrogateescape"), mode, data)
        for path, mode, data in parsed.files
    )
    runner.require_languages(parsed.calls)
    with runnable(files, _step(parsed.build) if parsed.build else None) as ready:
        outputs = _Outputs(
            order_id=parsed.order_id,
            source_digest=ready.source_digest,
            answers=runner.run_built(ready, parsed.calls),
            built_digest=ready.build.digest if ready.build else None,
            build_log=ready.build.log[:BUILD_LOG_CHARACTERS] if ready.build else "",
        )
    return _plain(outputs)


def read_outputs(
    outputs: object, order: dict[str, Any], source_digest: str
) -> tuple[Answers, BuildResult | None]:
    """A worker's answers and build, if well formed and for this order. No error quotes them."""
    try:
        parsed = msgspec.convert(outputs, _Outputs)
    except (msgspec.ValidationError, UnicodeError):
        raise _bad_outputs("are malformed") from None
    if (parsed.order_id, parsed.source_digest) != (order["order_id"], source_digest):
        raise _bad_outputs("are for another order")
    if len(parsed.answers.each) != len(order["calls"]):
        raise _bad_outputs("do not have one answer for each case")
    build = None
    if ordered := order.get("build"):
        build = BuildResult(
            command=ordered["command"],
            network=ordered["network"],
            digest=parsed.built_digest,
            log=parsed.build_log,
        )
    enforcement = parsed.answers.enforcement
    ran_nothing = (
        build and not build.digest
    ) or parsed.answers.stopped_by == Reason.UNWRITABLE_TREE
    unasked = ("gateway",) if ran_nothing else ()  # OpenShell was then not asked
    if (
        enforcement.provider != order["provider"]
        or enforcement.mechanism not in (*_MECHANISMS, *unasked)
        or (enforcement.unsafe and not order["unsafe_rlimits_only"])
    ):
        raise _bad_outputs("were not made under the limits that were ordered")
    return parsed.answers, build


def _portable(step: BuildStep) -> _Build:
    granted = step.confinement
    if granted.mounts or granted.host_ports:
        raise InputError(
            "--build-mount cannot go to a worker; install the toolchain under its /usr, "
            "or run the jobs on this machine"
        )
    return _Build(
        command=step.command,
        seconds=granted.seconds,
        memory_mb=granted.memory_mb,
        environment=dict(granted.environment),
        network=granted.network,
    )


def _step(build: _Build) -> BuildStep:
    granted = msgspec.structs.asdict(build)
    return BuildStep(granted.pop("command"), Confinement(**granted))


def _require_bounded(order: _Order) -> None:
    limits = msgspec.to_builtins(order.limits)
    ranges = RANGES[PATCHWARDEN].items()
    if not all(least <= limits[name] <= most for name, (least, most) in ranges):
        raise InputError("the order's limits are past those that a suite may have")
    if not 0 < len(order.calls) <= order.limits.max_cases:
        raise InputError("the order has no calls, or more than its limit")


def _plain(record: msgspec.Struct) -> dict[str, Any]:
    plain: dict[str, Any] = json.loads(strict_json.compact(record))
    return plain


def _bad_outputs(problem: str) -> CannotEvaluate:
    return CannotEvaluate(
        f"the worker's outputs {problem}; check that it runs the same release",
        code="bad_worker_outputs",
    )
