"""A real Redis on loopback, and real workers. Each process is ended by its id."""

import contextlib
import datetime
import json
import os
import signal
import socket
import subprocess
import time
from urllib.parse import quote

import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.cli import COMMAND

SECRET = "hunter2"
PASSWORD = f"{SECRET}:/@#% x"


def wait_for(condition, what, seconds=90):
    due = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < due, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def write_certificate(path):
    """A self-signed certificate for localhost, with its key, in one PEM file."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(hours=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + datetime.timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


class Redis:
    """With a password; with `tls`, it speaks nothing else. `persistent` logs every write."""

    def __init__(self, folder, *, tls, persistent=True):
        self.folder, self.port, self.persistent = folder, free_port(), persistent
        self.certificate = write_certificate(folder / "broker.pem") if tls else None
        self.client = redis.Redis(
            "localhost", self.port, password=PASSWORD, ssl=tls, ssl_ca_certs=self.certificate
        )
        self.start()

    def url(self, *, password=PASSWORD, host="localhost", query=None):
        login = f":{quote(password, safe='')}@" if password else ""
        if not self.certificate:
            return f"redis://{login}{host}:{self.port}/0"
        query = f"ssl_ca_certs={self.certificate}" if query is None else query
        return f"rediss://{login}{host}:{self.port}/0?{query}"

    def start(self):
        options = {"bind": "127.0.0.1", "port": self.port, "requirepass": PASSWORD, "save": ""}
        options |= {"dir": self.folder, "logfile": "redis.log", "appendonly": "no"}
        if self.persistent:
            options["appendonly"] = "yes"
        if self.certificate:
            options |= {"port": 0, "tls-port": self.port, "tls-auth-clients": "no"}
            options |= dict.fromkeys(
                ("tls-cert-file", "tls-key-file", "tls-ca-cert-file"), self.certificate
            )
        arguments = [str(part) for name, value in options.items() for part in (f"--{name}", value)]
        self.process = subprocess.Popen(["redis-server", *arguments])
        wait_for(self._answers, "redis-server")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def waiting(self):
        """The messages in the queue."""
        return [json.loads(each) for each in reversed(self.client.lrange("patchwarden", 0, -1))]

    def everything_written(self):
        return b"".join(path.read_bytes() for path in self.folder.rglob("*.aof"))

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "redis.log").read_text()
        with contextlib.suppress(redis.ConnectionError):
            return self.client.ping()


class Worker:
    def __init__(self, url, name, folder, env=None):
        self.name, self.log, self.scratch = name, folder / f"{name}.log", folder / f"{name}-tmp"
        self.scratch.mkdir()
        self.errors = self.log.with_suffix(".err")
        with self.log.open("wb") as log, self.errors.open("wb") as errors:
            self.process = subprocess.Popen(
                [*COMMAND, "worker", "--broker", url, "--name", name, "--jobs", "1", "--json"],
                env={**os.environ, "TMPDIR": str(self.scratch), **(env or {})},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=errors,
                start_new_session=True,
            )

    def events(self, kind):
        lines = self.log.read_text().split("\n")[:-1]
        events = [json.loads(line) for line in lines]
        return [event for event in events if event["event"] == kind]

    def wait_until_ready(self):
        wait_for(lambda: self.events("ready") or self.process.poll() is not None, "a worker")
        assert self.process.poll() is None, self.errors.read_text()
        return self

    def kill(self):
        """As when its machine loses power."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
