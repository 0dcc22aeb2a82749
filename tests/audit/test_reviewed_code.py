"""The digest that a waiver is bound to, in each kind of file."""

import pytest

from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree
from patchwarden.waivers.reviewed_code import code_digest

FAR = "\n".join(f"far{n} = {n}" for n in range(8))
FILES = {
    "a.py": "class A:\n  @near\n  def f(self):\n    FIX\n\n  def g(self):\n    far()\n",
    "b.py": "def f():\n  FIX\n\ndef g():\n  far()\n\ndef check(x):\n  near()\n",
    "a.js": "run(function () {\n  near();\n  FIX;\n});\nfunction g() { far(); }\n",
    "a.go": "package a\n\nfunc f() {\n\tnear()\n\tFIX\n}\n\nfunc g() { far() }\n",
    "a.c": "#ifdef near\nvoid f(void)\n{\n\tFIX;\n}\n#endif\nvoid g(void) { far(); }\n",
    "a.h": "int g(void) { return far; }\nint near;\nint y = FIX;\n",
    "a.conf": f"near = 1\nFIX\n\n\n\n{FAR}\n",
}


def digest(path, before, after, final):
    store = ObjectStore()
    trees = [
        Tree(store, store.empty_tree).edited({path: ("100644", text.encode())})
        for text in (before, after, final)
    ]
    return code_digest([(trees[0], trees[1])], None, trees[2])


@pytest.mark.parametrize("path", FILES)
def test_it_changes_with_the_code_around_the_fix_and_no_other(path):
    before, after = (FILES[path].replace("FIX", text) for text in ("old(x)", "check(x)"))
    first = digest(path, before, after, after)
    for word, is_related in (("far", False), ("near", True)):
        edited = [text.replace(word, "other") for text in (before, after)]
        assert (digest(path, before, after, edited[1]) != first) == is_related
        assert (digest(path, *edited, edited[1]) != first) == is_related
    assert digest(path, before, after, before) != first
