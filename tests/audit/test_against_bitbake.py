"""Our reading of recipes, held to that of BitBake's own parser, from its makers' wheel."""

import json
import os
import subprocess
import sys

from support.layers import write
from support.plans import plan_of
from support.registry import pypi_files

PARSE = """
import json, os, sys
import bb, bb.data, bb.parse, bb.siggen
layers, answers = sys.argv[1], {}
for recipe in sys.argv[2:]:
    d = bb.data.init()
    bb.parse.siggen = bb.siggen.init(d)
    d.setVar("BBPATH", layers)
    d.setVar("__bbclasstype", "recipe")
    d.setVar("PN", os.path.basename(recipe).split("_")[0])
    d.setVar("OVERRIDES", "linux:pn-${PN}:class-target:forcevariable")
    d.setVarFlag("do_patch", "task", 1)
    d.setVar("__BBTASKS", ["do_patch"])
    d = bb.parse.handle(recipe, d)[""]
    patches = "do_patch" in d.getVar("__BBTASKS") and not d.getVarFlag("do_patch", "noexec")
    answers[recipe] = (d.getVar("SRC_URI") or "").split() if patches else []
print(json.dumps(answers))
"""
SHARED = {
    "a/classes/adds.bbclass": 'SRC_URI += "file://c.patch"',
    "a/classes-recipe/adds.bbclass": 'SRC_URI += "file://d.patch"',
    "a/classes/sets.bbclass": 'SRC_URI = "file://c.patch"',
    "a/classes/off.bbclass": 'do_patch[noexec] = "1"',
    "b/classes/nested.bbclass": "inherit_defer sets\ninherit adds",
    "a/conf/more.inc": 'SRC_URI += "file://c.patch"',
    "b/conf/more.inc": 'SRC_URI =+ "file://d.patch"',
}
RECIPES = [
    "",
    'SRC_URI:remove = "file://a.patch"\nSRC_URI:append = " file://a.patch file://c.patch"',
    'SRC_URI:prepend = "file://c.patch "\nSRC_URI =. "file://d.patch "',
    'SRC_URI:class-target = "file://c.patch"\nSRC_URI += "file://d.patch"',
    'SRC_URI:class-target += "file://c.patch"',
    'SRC_URI:class-target:append = " file://c.patch"',
    'SRC_URI:forcevariable = "file://c.patch"\nSRC_URI:class-target = "file://d.patch"',
    'SRC_URI:linux:class-target = "file://c.patch"\nSRC_URI:linux = "file://d.patch"',
    'SRC_URI:class-target = "file://c.patch"\nSRC_URI:linux = "file://d.patch"',
    'SRC_URI:append:pn-${PN} = " file://c.patch"\nSRC_URI:append:pn-other = " file://d.patch"',
    'X ??= "c"\nX ??= "d"\nSRC_URI += "file://${X}.patch"',
    'X = "c"\nSRC_URI := "file://${X}.patch"\nX = "d"',
    'unset SRC_URI\nSRC_URI ?= "file://c.patch"',
    '${L}:remove = "file://b.patch"\nL = "SRC_URI"',
    'L = "SRC_URI"\n${L} = "file://c.patch"\nSRC_URI = "file://d.patch"',
    "inherit adds adds",
    'inherit sets\nSRC_URI += "file://d.patch"',
    'inherit_defer ${K}\nK = "sets"\nSRC_URI += "file://d.patch"',
    "inherit nested",
    "inherit off",
    "inherit off\nunset do_patch[noexec]",
    'T = "patch"\ndeltask ${T}',
    "include_all conf/more.inc",
    "include conf/absent.inc",
]


def test_the_patches_and_their_order_are_bitbakes(tmp_path):
    wheel = pypi_files("bitbake-setup", "2.19.0")
    write(tmp_path / "lib", {path: data for path, data in wheel.items() if path.endswith(".py")})
    # The wheel leaves out the hash server, which the parser imports and does not use.
    write(tmp_path / "lib", {"hashserv/__init__.py": "", "hashserv/client.py": ""})
    top, start = tmp_path / "layers", 'SRC_URI = "file://a.patch file://b.patch"\n'
    recipes = {f"a/r/demo{at}_1.bb": f"{start}{text}\n" for at, text in enumerate(RECIPES)}
    write(top, {"a/conf/layer.conf": "", "b/conf/layer.conf": "", **SHARED, **recipes})
    paths = [str(top / name) for name in recipes]
    command = [sys.executable, "-c", PARSE, f"{top}/a:{top}/b", *paths]
    output = subprocess.check_output(command, cwd=tmp_path / "lib", env={"LC_ALL": "C.UTF-8"})
    theirs, plan = json.loads(output), plan_of(top)
    ours = {
        series.file: [f"file://{os.path.basename(step.path)}" for step in series.steps]
        for series in plan.series + plan.others
    }
    for text, path in zip(RECIPES, paths, strict=True):
        assert ours[path] == theirs[path], text
