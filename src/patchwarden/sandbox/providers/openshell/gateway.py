"""An OpenShell gateway, through its SDK: connecting, and one sandbox's life."""

import contextlib
import ipaddress
import json
import queue
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import urlparse

import grpc
import openshell
from openshell._proto import openshell_pb2, sandbox_pb2
from openshell.sandbox import _xdg_config_home

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.sandbox import OPENSHELL_READY_SECONDS, START_SECONDS
from patchwarden.sandbox.cleanup import fresh_name, is_stale, uninterrupted
from patchwarden.sandbox.interface import DRIVER, SCRATCH, SOURCE
from patchwarden.sandbox.process import QUIET, STDERR, STDOUT, Tail
from patchwarden.sandbox.providers.openshell import policy

_OWNER = "patchwarden-owner"
_READ_ONLY = ("/bin", "/etc", "/lib", "/lib64", "/node_modules", "/opt", "/usr")
_KERNEL_FILES = ("/proc", "/sys/fs/cgroup", "/dev/urandom")
_READ_WRITE = (SCRATCH, SOURCE, DRIVER, "/sandbox", "/dev/null")
_REPLY_BYTES = 1 << 16


def unavailable(why: str) -> CannotEvaluate:
    return CannotEvaluate(f"OpenShell: {why}", code="sandbox_unavailable")


@contextlib.contextmanager
def connect() -> Iterator[Any]:
    """A client of the gateway that OpenShell's own CLI has selected. Its errors become ours."""
    try:
        client = openshell.SandboxClient.from_active_cluster(timeout=START_SECONDS)
    except (openshell.SandboxError, OSError, ValueError, TypeError) as error:
        raise unavailable(
            f"no gateway is usable ({error}); select one with its CLI, or set OPENSHELL_GATEWAY"
        ) from error
    with contextlib.closing(client):
        _require_tls(client)
        try:
            yield client
        except (openshell.SandboxError, grpc.RpcError) as error:
            reason = error.details() if hasattr(error, "details") else error
            raise unavailable(f"the gateway failed ({reason}); check it and run again") from error


def _require_tls(client: Any) -> None:
    """The SDK speaks plaintext unless told otherwise; no call has been made yet."""
    path = _xdg_config_home() / "openshell/gateways" / client._cluster_name / "metadata.json"
    require_private(json.loads(path.read_bytes())["gateway_endpoint"])


def require_private(endpoint: str) -> None:
    """Refuse a gateway that is neither on this machine nor behind TLS."""
    url = urlparse(endpoint)
    with contextlib.suppress(ValueError):
        if url.scheme == "https" or url.hostname == "localhost":
            return
        if ipaddress.ip_address(url.hostname or "").is_loopback:
            return
    raise unavailable(f"{endpoint} would carry the inputs in plaintext; use an https:// gateway")


def sweep(client: Any, workspace: str) -> None:
    for sandbox in client.list_all(workspace=workspace):
        if is_stale(sandbox.labels.get(_OWNER, "")):
            client.delete(sandbox.name, workspace=workspace, allow_missing=True)


def specification(image: str, memory_mb: int, has: Callable[[str], bool]) -> Any:
    """`has` says whether the image has a path; a hard Landlock policy may name no other."""
    spec = openshell_pb2.SandboxSpec()
    spec.template.image = image
    spec.template.resources.update({"limits": {"cpu": "1", "memory": f"{memory_mb}Mi"}})
    spec.policy.version = 1
    spec.policy.filesystem.read_only.extend([*filter(has, _READ_ONLY), *_KERNEL_FILES])
    spec.policy.filesystem.read_write.extend(_READ_WRITE)
    spec.policy.landlock.compatibility = "hard_requirement"
    spec.policy.process.run_as_user = spec.policy.process.run_as_group = "sandbox"
    return spec


class Remote:
    """One sandbox that is ready."""

    def __init__(self, client: Any, workspace: str, name: str, asked: Any) -> None:
        self._client, self._workspace, self._name, self._asked = client, workspace, name, asked

    def confirm_closed(self) -> tuple[object, ...]:
        """Refuse a sandbox that is open or could be opened; give its configuration's revisions."""
        request = sandbox_pb2.GetSandboxConfigRequest(name=self._name)
        request.workspace_scope.workspace = self._workspace
        config = self._client._stub.GetSandboxConfig(request, timeout=START_SECONDS)
        if problem := policy.opening(config, self._asked):
            raise unavailable(problem)
        return policy.revisions(config)

    @contextlib.contextmanager
    def kept_closed(self) -> Iterator[None]:
        """Nothing that the block found out counts unless the sandbox was closed throughout."""
        before = self.confirm_closed()
        yield
        if self.confirm_closed() != before:
            raise unavailable(
                "the sandbox's policy or settings changed during the run, so its network may "
                "have been open; run again while nobody changes them"
            )

    def ask(self, argv: Sequence[str], stdin: bytes = b"") -> bytes:
        """Run one of our own short commands."""
        output, complaints, size = bytearray(), Tail(), 0
        for event in self._exec(argv, START_SECONDS, stdin):
            if isinstance(event, openshell.ExecChunk):
                (output.extend if event.stream == "stdout" else complaints.add)(event.data)
                if (size := size + len(event.data)) > _REPLY_BYTES:
                    raise unavailable("a command in the sandbox gave too long an answer")
            elif event.exit_code:
                raise unavailable(f"a command in the sandbox failed: {complaints.last_words()}")
        return bytes(output)

    def events(
        self, argv: Sequence[str], seconds: int, wait: Callable[[], float]
    ) -> Iterator[tuple[int, bytes]]:
        """As `Child.events`. The SDK keeps all that it yields, so the caller must stop early."""
        inbox: queue.Queue[Any] = queue.Queue(maxsize=16)
        abandoned = threading.Event()
        arguments = (self._exec(argv, seconds, b""), inbox, abandoned)
        threading.Thread(target=_relay, args=arguments, daemon=True).start()
        try:
            while True:
                try:
                    event = inbox.get(timeout=max(0.0, wait()))
                except queue.Empty:
                    yield QUIET, b""
                    continue
                if isinstance(event, Exception):
                    raise event
                if not isinstance(event, openshell.ExecChunk):
                    return
                yield STDOUT if event.stream == "stdout" else STDERR, event.data
        finally:
            abandoned.set()

    def _exec(self, argv: Sequence[str], seconds: int, stdin: bytes) -> Any:
        return self._client.exec_stream(
            self._name,
            argv,
            workspace=self._workspace,
            stdin=stdin,
            timeout_seconds=seconds,
            no_login_shell=True,
        )


def _relay(events: Iterator[Any], inbox: "queue.Queue[Any]", abandoned: threading.Event) -> None:
    def deliver(item: object) -> bool:
        while not abandoned.is_set():
            with contextlib.suppress(queue.Full):
                inbox.put(item, timeout=0.1)
                return True
        return False

    try:
        all(map(deliver, events))
    except Exception as error:
        deliver(error)


@contextlib.contextmanager
def open_sandbox(client: Any, workspace: str, spec: Any) -> Iterator[Remote]:
    """A fresh sandbox under the policy of `spec`, deleted when the block ends."""
    name = "pw-" + secrets.token_hex(8)  # a name holds 19 characters
    try:
        with uninterrupted():
            client.create(workspace=workspace, name=name, spec=spec, labels={_OWNER: fresh_name()})
        client.wait_ready(name, workspace=workspace, timeout_seconds=OPENSHELL_READY_SECONDS)
        remote = Remote(client, workspace, name, spec.policy)
        remote.confirm_closed()  # before it is given any input
        yield remote
    finally:
        with uninterrupted():
            client.delete(name, workspace=workspace, allow_missing=True)
            client.wait_deleted(name, workspace=workspace, timeout_seconds=START_SECONDS)
