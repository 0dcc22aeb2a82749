"""An upstream project and a Yocto layer that a test writes a story into."""

import copy
import difflib
import json
import shutil
from pathlib import Path

from patchwarden.audit import run_audit
from support.cli import patchwarden
from support.repos import Repo

COPY = """\
#include <string.h>

int copy_name(char *out, const char *name, int size)
{
    int length = strlen(name);
    log_call("copy_name");
    memcpy(out, name, length);
    out[length] = 0;
    return length;
}

int count_fields(const char *line)
{
    int fields = 1;
    while (*line)
        fields += *line++ == ',';
    return fields;
}

int read_item(const int *items, int count, int index)
{
    log_call("read_item");
    touch(items);
    return items[index];
}
"""
CHECK = "    if (length >= size)\n        return -1;\n"
GUARD = "    if (index >= count)\n        return fail(count);\n"
OTHER = "int twice(int value)\n{\n    int result = value;\n    return result + value;\n}\n"
CVE, SECOND_CVE = "CVE-2030-1001", "CVE-2030-1002"
RECIPE_FOLDER = "recipes-core/demo"


def with_check(text=COPY, check=CHECK):
    return text.replace("    memcpy(", check + "    memcpy(")


def with_guard(text=COPY):
    return text.replace("    touch(", GUARD + "    touch(")


def write(root, files):
    for name, content in files.items():
        path = Path(root) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def header(*commits, cve=CVE):
    urls = "\n".join(f"https://example.org/demo/commit/{commit}" for commit in commits)
    status = f"Backport [{urls}]" if commits else "Pending"
    return (
        f"Subject: A fix\n\nUpstream-Status: {status}\n" + (f"CVE: {cve}\n" if cve else "") + "\n"
    )


class World:
    """Upstream has the release v1.0, then unrelated work, then `fix`."""

    def __init__(self, root, folder="", files=None):
        self.root, self.clones, self.layer = root, root / "clones", root / "meta-demo"
        self.upstream = Repo(self.clones / "deep" / "demo")
        self.sources = {"src/copy.c": COPY, "src/other.c": OTHER, **(files or {})}
        self.release = self.upstream.commit({folder + k: v for k, v in self.sources.items()})
        self.upstream.git("tag", "v1.0")
        self.upstream.commit({"NEWS": "More to come.\n"}, "Start the next release")
        self.fix = self.upstream.commit({folder + "src/copy.c": with_check()}, "Check the length")
        self.good = header(self.fix) + diff(COPY, with_check())
        write(self.layer, {"conf/layer.conf": 'BBPATH .= ":${LAYERDIR}"\n'})

    def copied_to(self, root):
        """The same world, without running git a dozen times."""
        shutil.copytree(self.root, root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("hooks"))
        other = copy.copy(self)
        other.root, other.clones, other.layer = root, root / "clones", root / self.layer.name
        other.upstream = copy.copy(self.upstream)
        other.upstream.path = root / self.upstream.path.relative_to(self.root)
        return other

    def recipe(self, patches, text=None, name="demo_1.0.bb"):
        """Write the patches, and a recipe that applies them all unless `text` is given."""
        if text is None:
            entries = "".join(f"    file://{each} \\\n" for each in patches)
            text = f'SRC_URI = "https://example.org/demo-${{PV}}.tar.gz \\\n{entries}"\n'
        files = {f"files/{each}": content for each, content in patches.items()}
        write(self.layer / RECIPE_FOLDER, {name: text, **files})

    def audit(self, path=None, **options):
        return run_audit(path or self.layer, upstreams=self.clones, **options)

    def rows(self, path=None, **options):
        return {Path(row.path).name: row for row in self.audit(path, **options).patches}

    def verdicts(self, path=None, **options):
        """Each row as `equivalent`, or else as its reason code."""
        return {
            name: row.status.value if row.status.accepted else row.reason_code
            for name, row in self.rows(path, **options).items()
        }

    def cli(self, *arguments, path=None):
        return patchwarden(
            *("audit", path or self.layer, "--upstreams", self.clones, *arguments),
            env={"XDG_CACHE_HOME": str(self.root / "cache")},
        )

    def json_file(self, name, value):
        (self.root / name).write_text(json.dumps(value))
        return self.root / name


def diff(before, after, path="src/copy.c", prefixes=("a/", "b/")):
    old = "/dev/null" if before is None else prefixes[0] + path
    lines = difflib.unified_diff(
        (before or "").splitlines(keepends=True),
        after.splitlines(keepends=True),
        old,
        prefixes[1] + path,
    )
    return "".join(lines)
