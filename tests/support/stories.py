"""A simulator of backports: upstream fixes something, a stable branch drifts, someone ports it."""

import json
from itertools import count

from patchwarden import backport
from patchwarden.gate import CheckRequest, check
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree
from support.repos import Repo

CVE = "CVE-2031-1000"
CODE, TEST = "src/label.c", "tests/test_label.c"
GUARD = "    if (length >= LABEL_MAX)\n        return -1;\n"
COPY = "    memcpy(label->text, input, length);\n"
VULNERABLE = f"""\
#include <string.h>
#include "label.h"

int label_set(struct label *label, const char *input, size_t length)
{{
    label->flags = 0;
{COPY}    label->length = length;
    return 0;
}}

int label_clear(struct label *label)
{{
    memset(label->text, 0, LABEL_MAX);
    label->length = 0;
    return 0;
}}

int label_width(const struct label *label)
{{
    int margin = 2;
    return label->length + margin;
}}
"""
FIXED = VULNERABLE.replace(COPY, GUARD + COPY)
ADAPTED = VULNERABLE.replace(
    COPY,
    """\
    size_t room = sizeof(label->text) / sizeof(label->text[0]);
    for (size_t at = 0; at < length; at++) {
        if (at + 1 == room)
            return -1;
        label->text[at] = input[at];
    }
""",
)
OLD_ASSERTION = '    assert(label_set(&label, "ok", 2) == 0);\n'
NEW_ASSERTION = "    assert(label_set(&label, oversized, 4096) == -1);\n"
OLD_TEST = f"""\
#include <assert.h>
#include "label.h"

int main(void)
{{
    struct label label;
{OLD_ASSERTION}    return 0;
}}
"""
NEW_TEST = OLD_TEST.replace(
    OLD_ASSERTION, OLD_ASSERTION + "    static char oversized[4096];\n" + NEW_ASSERTION
)
HEADER = """\
#define LABEL_MAX 64
struct label { char text[LABEL_MAX]; size_t length; int flags; };
"""
PROJECT = {
    CODE: VULNERABLE,
    TEST: OLD_TEST,
    "src/label.h": HEADER,
    "README.md": "Labels.\n",
    "Makefile": "all:\n\tcc -c src/label.c\n",
}
FIX = {CODE: FIXED, TEST: NEW_TEST}


def executable(text):
    return "100755", text


def link(target):
    return "120000", target


def submodule(digit):
    return "160000", digit * 40


class Clone(Repo):
    """Commits go straight into the object store, each on a branch of its own."""

    def __init__(self, path, *init_options):
        super().__init__(path, "--template=", *init_options)
        self._numbers = count()

    def put(self, files, *parents):
        """Each file is text, bytes, (mode, content), or None to delete it."""
        number = next(self._numbers)
        lines = [
            f"commit refs/heads/step{number}\nmark :1\ncommitter T <t@example.org> {number} +0000\n"
            "data 0\n".encode(),
            *(f"{'merge' if at else 'from'} {each}\n".encode() for at, each in enumerate(parents)),
            *(_file_command(path, content) for path, content in files.items()),
            b"\nget-mark :1\n",
        ]
        return self.git("fast-import", "--quiet", stdin=b"".join(lines))


def _file_command(path, content):
    quoted = '"' + "".join(f"\\{byte:03o}" for byte in path.encode(errors="surrogateescape")) + '"'
    if content is None:
        return f"D {quoted}\n".encode()
    mode, data = content if isinstance(content, tuple) else ("100644", content)
    if mode == "160000":
        return f"M {mode} {data} {quoted}\n".encode()
    data = data if isinstance(data, bytes) else data.encode()
    return f"M {mode} inline {quoted}\ndata {len(data)}\n".encode() + data + b"\n"


class Story:
    """`before` is laid over the project, `fix` over that, and `drift` over the stable branch.

    With `apart`, upstream is a second clone with no history in common.
    """

    def __init__(self, folder, fix=FIX, *, before=None, drift=None, apart=False, init=()):
        self.folder, self.out = folder, folder / "out"
        files = PROJECT | (before or {})
        self.repo = Clone(folder / "stable", *init)
        self.upstream = Clone(folder / "upstream") if apart else self.repo
        self.parent = self.upstream.put(files)
        self.references = [self.upstream.put(fix, self.parent)]
        if apart:
            self.baseline = self.repo.put(files | {"NEWS": "Stable.\n"} | (drift or {}))
        else:
            self.baseline = self.repo.put(drift, self.parent) if drift else self.parent
        self.candidate = None

    def port(self, files):
        self.candidate = self.repo.put(files, self.baseline)
        return self

    def write(self, name, value):
        (self.folder / name).write_text(value if isinstance(value, str) else json.dumps(value))
        return str(self.folder / name)

    def entry(self, **entry):
        """The options that name a metadata file with this entry."""
        return {"cve_info": self.write("cve.json", {CVE: entry}), "cve_id": CVE}

    def evidence(self, build="passed", tree=None, **tests):
        record = {"schema_version": 1, "tree": tree or self.repo.tree(self.candidate)}
        record |= {"build": build} | ({"tests": tests} if tests else {})
        return self.write("build.json", record)

    def request(self, **options):
        defaults = {
            "repo": str(self.repo.path),
            "upstream": str(self.upstream.path),
            "baseline": self.baseline,
            "candidate": self.candidate,
            "reference_commits": tuple(self.references),
            "no_build": "build_evidence" not in options,
        }
        return CheckRequest(**defaults | options)

    def judge(self, files=None, meta=None, **options):
        """The verdict on `files`, with `meta` as the entry's `semantic_validation`."""
        if files is not None:
            self.port(files)
        if meta is not None:
            options |= self.entry(semantic_validation=meta)
        return check(self.request(**options)).validation

    def records(self, **meta):
        """The manifest and the capture, as `decide` takes them."""
        self.entry(semantic_validation=meta)
        metadata = backport.load_metadata(self.folder / "cve.json", CVE)
        with Repository(self.repo.path) as repo:
            old, new = (Tree(repo, repo.commit(c).tree) for c in (self.baseline, self.candidate))
            pinned = backport.pin_reference(
                old, repo, references=self.references, metadata=metadata
            )
            return pinned.manifest, backport.capture(pinned, old, new)

    def reference_options(self):
        named = [word for commit in self.references for word in ("--reference", commit)]
        clones = ["--repo", self.repo.path, "--upstream", self.upstream.path]
        return [*clones, "--baseline", self.baseline, *named]

    def check_command(self, *options):
        return ["check", *self.reference_options(), "--candidate", self.candidate, *options]


def outcome(verdict):
    return verdict.status, verdict.reason_code


def codes(verdict):
    """Of the findings that keep it from being accepted."""
    return {finding.code for finding in verdict.findings if not finding.status.accepted}


def judge_port(folder, before, theirs, ours, **options):
    """The verdict where both sides carry the usual fix, and lay files of their own over it."""
    story = Story(folder, {CODE: FIXED} | theirs, before=before, drift=options.pop("drift", None))
    return story.judge({CODE: FIXED} | ours, **options)
