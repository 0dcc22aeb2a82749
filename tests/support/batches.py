"""Jobs for a batch, and a batch that a test watches while it runs."""

import contextlib
import json
import os
import subprocess
from types import MappingProxyType

from patchwarden.hidden import suite_digest
from support.broker import wait_for
from support.cli import COMMAND, patchwarden
from support.operator import as_flags, case, suite
from support.repos import Repo

CVE = "CVE-2024-0001"
SOURCE = (
    "int put(char *to, char *from, int n)\n"
    "{\n\ttrace(n);\n%s\tmemcpy(to, from, n);\n%s\treturn n;\n}\n"
)
CHECK = "\tif (n > LIMIT)\n\t\treturn -1;\n"

EXPECTED = "only-the-coordinator-knows"
CASES = [case("f.js", id="a-private-id", input=EXPECTED[::-1], expected=EXPECTED)]
REVERSES = "exports.f = async (text) => { %s return [...text].reverse().join(''); };"


class Backports:
    """An upstream fix; and a right, a late and a padded backport of it."""

    def __init__(self, path):
        self.repo = Repo(path)
        self.baseline = self.repo.commit({"put.c": SOURCE % ("", ""), "other.c": "int a;\n"})
        self.fix = self.repo.commit({"put.c": SOURCE % (CHECK, "")}, "upstream")
        self.candidates = {
            "right": self._backport({"put.c": SOURCE % (CHECK, "")}),
            "late": self._backport({"put.c": SOURCE % ("", CHECK)}),
            "padded": self._backport({"put.c": SOURCE % (CHECK, ""), "other.c": "int b;\n"}),
        }

    def job(self, id, candidate="right", **fields):
        return {
            "id": id,
            "repo": str(self.repo.path),
            "baseline": self.baseline,
            "candidate": self.candidates.get(candidate, candidate),
            "reference_commits": [self.fix],
            **fields,
        }

    def mixed(self, count):
        kinds = [*self.candidates, "no-such-commit"]
        return [self.job(f"job-{number}", kinds[number % 4]) for number in range(count)]

    def _backport(self, files):
        return self.repo.commit(files, "backport", on=self.baseline)


class Candidates:
    """Commits to try against CASES."""

    def __init__(self, path):
        self.repo = Repo(path)
        pause = "await new Promise((done) => setTimeout(done, 2000));"
        sources = {"good": REVERSES % "", "bad": "exports.f = (x) => x;", "slow": REVERSES % pause}
        self.commits = {name: self.repo.commit({"f.js": text}) for name, text in sources.items()}

    def job(self, id, commit=None, **fields):
        commit = self.commits.get(commit or id, commit)
        return {"id": id, "repo": str(self.repo.path), "commit": commit, **fields}


class Graded:
    """Two suites, a folder and a patch in `root`; `flags` have the keys and no suite."""

    STATUSES = MappingProxyType(
        {"folder": "passed", "other-suite": "failed", "patch": "passed", "unpatched": "failed"}
    )

    def __init__(self, root, operator, candidates):
        def own(name, cases):
            (root / name).touch(0o600)
            (root / name).write_text(json.dumps(suite(cases)))
            return {"hidden_suite": name, "hidden_suite_sha256": suite_digest(root / name)}

        reverse = own("reverse.json", CASES)
        other = own("other.json", [case("f.js", input="ab", expected="ab")])
        (root / "answer").mkdir()
        (root / "answer/f.js").write_text(REVERSES % "/* in a folder */")
        bad, good = candidates.commits["bad"], candidates.commits["good"]
        (root / "fix.patch").write_text(candidates.repo.git("diff", bad, good) + "\n")
        self.flags = as_flags({k: v for k, v in operator.pinned(CASES).items() if "suite" not in k})
        self.jobs = [
            {"id": "folder", "folder": "answer", **reverse},
            {"id": "other-suite", "folder": "answer", **other},
            candidates.job("patch", "bad", patch="fix.patch", **reverse),
            candidates.job("unpatched", "bad", **reverse),
        ]


class Stall:
    """Metadata in a named pipe, which holds whoever takes the job until the test lets go."""

    def __init__(self, path):
        self.path, self._writer = path, None
        self.fields = {"cve_info": str(path), "cve_id": CVE}
        os.mkfifo(path)

    def wait_for_reader(self):
        def open_writer():
            with contextlib.suppress(OSError):
                return os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)

        self._writer = self._writer or wait_for(open_writer, "a worker to take the job")

    def let_later_readers_pass(self):
        self.path.unlink()
        self.path.write_text(json.dumps({CVE: {}}))

    def let_go(self):
        with contextlib.suppress(BrokenPipeError):
            os.write(self._writer, json.dumps({CVE: {}}).encode())
        os.close(self._writer)


def as_lines(jobs):
    return "".join((job if isinstance(job, str) else json.dumps(job)) + "\n" for job in jobs)


def by_id(output):
    rows = [json.loads(line) for line in output.splitlines()]
    assert len({row["id"] for row in rows}) == len(rows), "a job has two rows"
    return {row["id"]: row for row in rows}


def batch(jobs, *options, **settings):
    return patchwarden("batch", "-", "--no-build", *options, stdin=as_lines(jobs), **settings)


class RunningBatch(contextlib.AbstractContextManager):
    def __init__(self, jobs, *options, env=None):
        self.process = subprocess.Popen(
            [*COMMAND, "batch", "-", "--no-build", *map(str, options)],
            env={**os.environ, "PATCHWARDEN_DEBUG": "1", **(env or {})},
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
            bufsize=0,
        )
        self.add(jobs)

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()

    def add(self, jobs):
        self.process.stdin.write(as_lines(jobs).encode())

    def next_row(self):
        return json.loads(self.process.stdout.readline())

    def finish(self):
        """The remaining rows, by id."""
        output, errors = self.process.communicate(timeout=120)
        self.stderr = errors.decode()
        assert "Traceback" not in self.stderr, self.stderr
        return by_id(output.decode())
