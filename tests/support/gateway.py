"""An OpenShell gateway on loopback, built from the SDK's stubs, that can be broken on purpose.

Its sandboxes are real: each command runs in bubblewrap, in a cgroup with the requested limits.
"""

import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import grpc
from openshell._proto import openshell_pb2 as pb
from openshell._proto import openshell_pb2_grpc, sandbox_pb2

from patchwarden.sandbox import open_image, private_folder
from patchwarden.sandbox.kernel.cgroup import open_cgroup
from patchwarden.sandbox.process import STDERR, STDOUT, supervised
from patchwarden.sandbox.providers.bwrap import ISOLATION, unprivileged

REPOSITORY = "registry.invalid/evaluator"
PROCESSES = 64
OUTLIVED = ("/bin/sh", "-c", 'exec 2>/dev/null; "$@"; exec /usr/bin/sleep 90', "sh")
"""Keeps a command's namespace, and so its children, after it ends. OpenShell does that too."""


@dataclass
class Sandbox:
    message: pb.Sandbox
    resources: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    deleted: threading.Event = field(default_factory=threading.Event)
    busy: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))
    cgroup: object = None
    command: list = field(default_factory=list)


class Gateway(openshell_pb2_grpc.OpenShellServicer):
    def __init__(self):
        self.sandboxes = {}
        self.created = []
        self.commands = []
        self.fault = None
        self.config = sandbox_pb2.GetSandboxConfigResponse(version=1)
        """Laid over what a sandbox asked for."""
        self.during_the_run = lambda: None
        self.files = {}
        """Host files that the sandbox reads in place of the kernel's, by the latter's path."""

    def Health(self, request, context):
        return pb.HealthResponse(version="test")

    def CreateSandbox(self, request, context):
        if len(request.name) > 19:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "name is too long")
        self.created.append(request)
        sandbox = self.add(request.name, request.labels)
        sandbox.message.spec.CopyFrom(request.spec)
        if self.fault == "no image":
            sandbox.message.status.phase = pb.SANDBOX_PHASE_ERROR
        else:
            self._provision(sandbox, request.spec)
        return pb.SandboxResponse(sandbox=sandbox.message)

    def add(self, name, labels):
        message = pb.Sandbox(metadata={"id": f"id-{name}", "name": name, "labels": dict(labels)})
        message.status.phase = pb.SANDBOX_PHASE_READY
        self.sandboxes[name] = Sandbox(message)
        return self.sandboxes[name]

    def _provision(self, sandbox, spec):
        limits = spec.template.resources["limits"]
        memory, cpus = int(limits["memory"].removesuffix("Mi")), int(limits["cpu"])
        if self.fault == "ignores limits":
            memory, cpus = 1024, None
        folder = sandbox.resources.enter_context(private_folder())
        cgroup = open_cgroup(memory_mb=memory, processes=PROCESSES, cpus=cpus)
        sandbox.cgroup = sandbox.resources.enter_context(cgroup)
        writable = {path: folder / path[1:] for path in spec.policy.filesystem.read_write[:-1]}
        for path in writable.values():
            path.mkdir()
            path.chmod(0o777)
        image = open_image(spec.template.image.removeprefix(f"{REPOSITORY}@"))
        prefix, (root, *sources) = unprivileged(
            [image.rootfs, *writable.values(), *self.files.values()]
        )
        command = [*prefix, "bwrap", *ISOLATION, "--tmpfs", "/", "--proc", "/proc", "--dev", "/dev"]
        for path in spec.policy.filesystem.read_only:
            if not path.startswith(("/proc", "/sys", "/dev")):
                command += ["--ro-bind", f"{root}{path}", path]
        for source, target in zip(sources, writable, strict=False):
            command += ["--bind", str(source), target]
        for controller, path in sandbox.cgroup.folders.items():
            command += ["--ro-bind", str(path), f"/sys/fs/cgroup/{controller}"]
        for target, source in zip(self.files, sources[len(writable) :], strict=True):
            command += ["--ro-bind", str(source), target]
        sandbox.command = [*command, "--setenv", "OPENSHELL_SANDBOX", "1", "--"]

    def _find(self, name, context):
        if name not in self.sandboxes:
            context.abort(grpc.StatusCode.NOT_FOUND, "sandbox not found")
        return self.sandboxes[name]

    def GetSandbox(self, request, context):
        return pb.SandboxResponse(sandbox=self._find(request.name, context).message)

    def ListSandboxes(self, request, context):
        return pb.ListSandboxesResponse(sandboxes=[s.message for s in self.sandboxes.values()])

    def GetSandboxConfig(self, request, context):
        policy = self._find(request.name, context).message.spec.policy
        source = (
            "POLICY_SOURCE_GLOBAL" if self.fault == "global policy" else "POLICY_SOURCE_SANDBOX"
        )
        config = sandbox_pb2.GetSandboxConfigResponse(policy=policy, policy_source=source)
        config.MergeFrom(self.config)
        return config

    def DeleteSandbox(self, request, context):
        if sandbox := self.sandboxes.pop(request.name, None):
            sandbox.deleted.set()
            with sandbox.busy, sandbox.busy:
                sandbox.resources.close()
        return pb.DeleteSandboxResponse(outcome=pb.DELETION_OUTCOME_COMPLETED)

    def ExecSandbox(self, request, context):
        sandbox = self._find(request.sandbox, context)
        self.commands.append(request)
        command = list(request.command)
        if "start" in command:
            self.during_the_run()
            if self.fault == "keeps leftovers":
                command = [*OUTLIVED, *command]
        stdin = request.stdin[::-1] if self.fault == "damages uploads" else request.stdin
        argv = sandbox.cgroup.wrap([*sandbox.command, *command])
        with sandbox.busy, supervised(argv, stdin=stdin) as child:
            for stream, piece in child.events(lambda: 0.02):
                if sandbox.deleted.is_set():
                    return
                if stream in (STDOUT, STDERR):
                    name = "stdout" if stream == STDOUT else "stderr"
                    yield pb.ExecSandboxEvent(**{name: {"data": piece}})
                if self.fault == "drops the stream" and piece.startswith(b"ready"):
                    context.abort(grpc.StatusCode.INTERNAL, "relay closed")
        signalled = not 0 <= child.exit_code < 128
        yield pb.ExecSandboxEvent(exit={"exit_code": 1 if signalled else child.exit_code})


def select_gateway(folder, endpoint):
    """The variables that select a gateway, configured as OpenShell's CLI would."""
    (gateway := folder / "openshell/gateways/test").mkdir(parents=True, exist_ok=True)
    (gateway / "metadata.json").write_text(json.dumps({"gateway_endpoint": endpoint}))
    return {
        "XDG_CONFIG_HOME": str(folder),
        "OPENSHELL_GATEWAY": "test",
        "PATCHWARDEN_OPENSHELL_REPOSITORY": REPOSITORY,
    }


@contextlib.contextmanager
def serving(folder):
    """A gateway, and the variables that select it."""
    gateway = Gateway()
    server = grpc.server(
        ThreadPoolExecutor(8), options=[("grpc.max_receive_message_length", 1 << 20)]
    )
    openshell_pb2_grpc.add_OpenShellServicer_to_server(gateway, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield gateway, select_gateway(folder, f"http://127.0.0.1:{port}")
    finally:
        server.stop(0).wait()
        for name in list(gateway.sandboxes):
            gateway.DeleteSandbox(pb.DeleteSandboxRequest(name=name), None)
