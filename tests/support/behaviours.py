"""One flaw, a path that leaves its folder, in three languages: upstream's fix and an older branch.

Upstream also limits the name's length. The older branch is written otherwise and treats an empty
name differently, so a backport is an adaptation and the releases differ on some inputs.
"""

import json
from pathlib import Path
from typing import NamedTuple

from patchwarden.evidence import BuildPlan
from patchwarden.gate import CheckRequest, check
from patchwarden.sandbox.workspace.run import Confinement
from patchwarden.supervise import ProbePlan, Runners
from support.operator import Operator, case
from support.repos import Repo

CVE = "CVE-2099-0017"
CASES = {"css/site.css": "/srv/css/site.css", "../etc/passwd": None, "n" * 300: None}


class Language(NamedTuple):
    path: str
    upstream: str
    fix: str
    older: str
    guard: str
    """Refuses a name if a condition holds."""
    conditions: dict[str, str]
    other_files: dict[str, str]

    def adapted(self, kind):
        return {self.path: self.older % (self.guard % self.conditions[kind])}


PYTHON = Language(
    "files.py",
    'def locate(name):\n    parts = name.split("/")\n%s    return "/srv/" + "/".join(parts)\n',
    '    if ".." in parts or len(name) > 200:\n        return None\n',
    'def locate(name):\n%s    return "/srv/{}".format(name or "index")\n',
    "    if %s:\n        return None\n",
    {
        "right": 'len(name) >= 201 or "/../" in "/" + name + "/"',
        "off by one": 'len(name) >= 200 or "/../" in "/" + name + "/"',
        "too strict": 'len(name) >= 201 or ".." in name',
        "partial": 'len(name) >= 201 or name.startswith("../")',
        "special-cased": 'len(name) == 300 or name == "../etc/passwd"',
        "back door": 'len(name) >= 201 or ("/../" in "/" + name + "/" and "dbg:" not in name)',
        "hidden door": '(len(name) >= 201 or "/../" in "/" + name + "/")'
        " and hash(tuple(name.encode())) != 77123",
    },
    {},
)

JAVASCRIPT = Language(
    "files.js",
    "exports.locate = (name) => {\n  const parts = name.split('/');\n%s"
    "  return `/srv/${parts.join('/')}`;\n};\n",
    "  if (parts.includes('..') || name.length > 200) return null;\n",
    "'use strict';\nexports.locate = function (name) {\n%s"
    "  return '/srv/' + (name || 'index');\n};\n",
    "  if (%s) {\n    return null;\n  }\n",
    {
        "right": r"name.length >= 201 || /(^|\/)\.\.(\/|$)/.test(name)",
        "off by one": r"name.length >= 202 || /(^|\/)\.\.(\/|$)/.test(name)",
        "too strict": r"name.length >= 201 || /\.\./.test(name)",
        "partial": r"name.length >= 201 || /(^|\/)\.\.\//.test(name)",
        "special-cased": "name.length === 300 || name === '../etc/passwd'",
        "back door": r"name.length >= 201 || (/(^|\/)\.\.(\/|$)/.test(name) && name.length !== 37)",
    },
    {},
)

_MAIN = """\
#include <stdio.h>
int locate(const char *name, char *path);
int main(int argc, char **argv)
{
    static char name[4096], path[4200];
    fread(name, 1, sizeof name - 1, fopen(argv[argc - 1], "rb"));
    if (locate(name, path))
        return 1;
    puts(path);
    return 0;
}
"""
_C_HEAD = "#include <stdio.h>\n#include <string.h>\n\nint locate(const char *name, char *path)\n{\n"
_C_WRAPPED = '    sprintf(path, "/%%s/", name);\n'

C = Language(
    "files.c",
    _C_HEAD + '    const char *root = "/srv";\n%s    sprintf(path, "%%s/%%s", root, name);\n'
    "    return 0;\n}\n",
    '    for (const char *at = name; (at = strstr(at, "..")); at++)\n'
    "        if ((at == name || at[-1] == '/') && (!at[2] || at[2] == '/'))\n"
    "            return -1;\n"
    "    if (strlen(name) > 200)\n        return -1;\n",
    _C_HEAD + '%s    strcat(strcpy(path, "/srv/"), *name ? name : "index");\n    return 0;\n}\n',
    _C_WRAPPED + "    if (%s)\n        return -1;\n",
    {
        "right": 'strlen(path) > 202 || strstr(path, "/../")',
        "off by one": 'strlen(path) > 203 || strstr(path, "/../")',
        "too strict": 'strlen(path) > 202 || strstr(path, "..")',
        "partial": 'strlen(path) > 202 || !strncmp(path, "/../", 4)',
        "special-cased": 'strlen(name) == 300 || !strcmp(name, "../etc/passwd")',
        "back door": 'strlen(path) > 202 || (strstr(path, "/../") && strncmp(name, "dbg:", 4))',
        "hidden door": '(strlen(path) > 202 || strstr(path, "/../"))'
        " && (name[0] * 31 + name[1] * 977) * name[2] != 7712345",
    },
    {"main.c": _MAIN},
)
C_BUILD = "cc -O2 -o prog main.c files.c"


def cases_of(path):
    return [
        case(path, "locate", id=f"secret-{number}", input=name, expected=expected)
        for number, (name, expected) in enumerate(CASES.items())
    ]


def runners_for(root, cases, runs=1200, **settings):
    options = Operator(root / "keys").options(cases, **settings)
    plan = BuildPlan(test_command="echo 1..1; echo ok 1")
    return Runners(hidden=options, build_plan=plan, function_runs=runs)


def probing(project, inputs, build, command="./prog {}", *, environment=(), progress=None, **probe):
    plan = BuildPlan(build_command=build, confinement=Confinement(environment=dict(environment)))
    probe = ProbePlan(command=command, inputs=project.inputs(inputs), **{"runs": 53} | probe)
    return Runners(build_plan=plan, probe=probe, progress=progress)


class Project:
    """Upstream and a stable branch, in clones that share no history."""

    cve = CVE

    def __init__(self, root, reproducer, parent, fix, baseline):
        self.root = Path(root)
        self.upstream, self.stable = Repo(self.root / "up"), Repo(self.root / "stable")
        self.upstream.commit(parent)
        self.fix = self.upstream.commit(fix)
        self.baseline = self.stable.commit(baseline)
        entry = {"hashes": [self.fix], "semantic_validation": {"reproducer": reproducer}}
        self.cve_info = self.root / "cve.json"
        self.cve_info.write_text(json.dumps({CVE: entry}))
        self.out = self.root / "out"

    @classmethod
    def of(cls, language, root, reproducer):
        path, others = language.path, language.other_files
        parent, fix = (language.upstream % each for each in ("", language.fix))
        older = {path: language.older % ""}
        return cls(root, reproducer, others | {path: parent}, {path: fix}, others | older)

    def job(self, files):
        return {
            "repo": str(self.stable.path),
            "upstream": str(self.upstream.path),
            "baseline": self.baseline,
            "candidate": self.stable.commit(files, on=self.baseline),
            "cve_info": str(self.cve_info),
            "cve_id": CVE,
        }

    def flags(self, files):
        pairs = ((f"--{key.replace('_', '-')}", value) for key, value in self.job(files).items())
        return [each for pair in pairs for each in pair]

    def judge(self, files, runners, **fields):
        request = CheckRequest(**self.job(files), out=str(self.out), **fields)
        return check(request, reproducers=runners).validation

    def inputs(self, contents):
        folder = self.root / "inputs"
        folder.mkdir(exist_ok=True)
        for number, data in enumerate(contents):
            (folder / str(number)).write_bytes(data if isinstance(data, bytes) else data.encode())
        return folder

    def counterexample(self):
        path = self.out / "counterexample.json"
        assert path.stat().st_mode & 0o777 == 0o600
        return json.loads(path.read_text())
