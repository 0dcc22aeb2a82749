"""Supervised runs for tests: a small JavaScript project, its operator, and scripted agents."""

import base64
import json
import shlex
import zlib

from support.cli import patchwarden
from support.operator import Operator, case
from support.repos import Repo

BUGGY = "exports.clamp = (n) => {\n  return n;\n};\n"
HALF = "exports.clamp = (n) => {\n  return Math.min(n, 424242);\n};\n"
FIXED = "exports.clamp = (n) => {\n  return Math.max(Math.min(n, 424242), 0);\n};\n"
CASES = [
    case("lib.js", "clamp", id="private-case-inside", input=1, expected=1),
    case("lib.js", "clamp", id="private-case-high", input=987654321, expected=424242),
    case("lib.js", "clamp", id="private-case-low", input=-123454321, expected=0),
]


def writes(files):
    """An agent's shell text that writes these files."""
    return " && ".join(
        f"mkdir -p $(dirname {path}) && printf %s {shlex.quote(text)} > {path}"
        for path, text in files.items()
    )


class Run:
    """One repository and one archive. `gates` are the options that every call gets."""

    def __init__(self, root, files=None):
        self.root, self.archive = root, root / "archive"
        self.repo = Repo(root / "repo")
        self.base = self.repo.commit(files or {"lib.js": BUGGY, "README.md": "clamp\n"})
        self.gates = []

    def with_suite(self, cases=CASES):
        self.operator = Operator(self.root / "operator")
        self.gates += self.operator.flags(cases)
        return self

    def with_reference(self, files, *options):
        """Put the upstream fix on a branch named `upstream`."""
        self.fix = self.repo.commit(files, "fix", on=self.base)
        self.repo.git("branch", "upstream")
        self.repo.git("checkout", "-q", "main")
        self.gates += ["--reference", "upstream", *options]
        return self

    def arguments(self, agent, *options):
        places = ["--repo", self.repo.path, "--archive", self.archive]
        defaults = ["--agent", agent, "--attempts", "1", "--no-agent-network", "--json"]
        return [str(each) for each in ("improve", *places, *defaults, *self.gates, *options)]

    def call(self, agent, *options, **settings):
        return patchwarden(*self.arguments(agent, *options), **settings)

    def improve(self, agent, *options, exits, **settings):
        done = self.call(agent, *options, **settings)
        assert done.returncode == exits, done.stderr + done.stdout
        result = json.loads(done.stdout)
        assert result["gate_met"] == (exits == 0)
        assert self.branches() == ([result["branch"]] if exits == 0 else [])
        return result

    def branches(self):
        return self.repo.git("branch", "--format=%(refname:short)", "-l", "patchwarden/*").split()

    def agent_log(self, number=1):
        return (self.archive / f"attempts/{number:03}/agent.log").read_text()

    def stored(self):
        """Every file of the archive."""
        files = (path for path in sorted(self.archive.rglob("*")) if path.is_file())
        return {str(path.relative_to(self.archive)): path.read_bytes() for path in files}


def opened_up(name, data):
    """A file's bytes, and whatever it packs or encodes."""
    if name == "statement.json" and "payload" in (envelope := json.loads(data)):
        return data + base64.b64decode(envelope["payload"])
    parts = [data]
    if name.endswith(".bundle"):
        for start in (at for at, byte in enumerate(data) if byte == 0x78):
            try:
                parts.append(zlib.decompressobj().decompress(data[start:]))
            except zlib.error:
                continue
    return b"".join(parts)
