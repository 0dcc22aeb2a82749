"""A project with a main and a stable branch, that a test writes a story into."""

from patchwarden.audit import run_audit
from support.cli import patchwarden
from support.layers import COPY, OTHER
from support.repos import Repo

FILES = {
    "src/copy.c": COPY,
    "src/other.c": OTHER,
    "NEWS": "1.0.0: first release\n",
    "VERSION": "1.0.0\n",
}
RANGE = ("--range", "v1.0.0..stable", "--upstream-branch", "main")


def picked(*commits, subject="Backport"):
    return f"{subject}\n\n" + "".join(f"(cherry picked from commit {each})\n" for each in commits)


class Project(Repo):
    """Both branches start at the tag v1.0.0. Every commit has an author's date of its own."""

    def __init__(self, path):
        super().__init__(path)
        self.commit(FILES, "Start")
        self.git("tag", "v1.0.0")
        self.git("branch", "stable")
        self.clock = 1700000000

    def on(self, branch, files, message, author="Ann"):
        self.git("checkout", "-q", branch)
        self.commit(files, message)
        self.clock += 60
        who = f"--author={author} <{author}@example.org>"
        self.git("commit", "-q", "--amend", "--allow-empty", "-CHEAD", who, f"--date={self.clock}")
        return self.git("rev-parse", "HEAD")

    def audit(self, **options):
        options = {"commit_range": "v1.0.0..stable", "upstream_branch": "main"} | options
        return run_audit(self.path, **options)

    def rows(self, **options):
        return {row.commit: row for row in self.audit(**options).patches}

    def run(self, *arguments):
        return patchwarden("audit", self.path, "--no-cache", *arguments)
