"""A dangerous name counts inside a literal's fields, and not in its text."""

import pytest
from support.stories import Story, codes

from patchwarden.backport import ReproducerResult, decide
from patchwarden.backport.gather.blobs import language_for
from patchwarden.backport.rules.in_literals import names_in_literals
from patchwarden.syntax.reader import Reader


@pytest.mark.parametrize(
    ("path", "source", "names"),
    [
        ("a.py", 'x = f"a {eval(y)}"', {"eval"}),
        ("a.py", "x = Rf'{y:{os.system}}'", {"system"}),
        ("a.py", 'x = f"""a\n{exec(\ny)} b\n"""', {"exec"}),
        ("a.py", """x = f"{'}' + str(eval(y))}\"""", {"eval"}),
        ("a.py", 'x = f"{y}: cannot connect (the system is down)"', set()),
        ("a.py", 'x = "{exit} means eval(y)"', set()),
        ("a.js", "x = `a ${y}\n${process.exit(0)}`;", {"exit"}),
        ("a.ts", "x = `${y}: cannot connect`;", set()),
        ("a.sh", 'x="$(curl a) exit `wget b`"', {"curl", "wget"}),
        ("a.sh", "cat <<E\n$(curl b)\nE", {"curl"}),
        ("a.sh", 'echo "${y}: cannot connect"', set()),
    ],
)
def test_only_the_names_in_fields_are_found(path, source, names):
    text = f"{source}\n".encode()
    found = names_in_literals(Reader().read(text, language_for(path, [text])))
    assert {name for name in found if found[name]} == names


def test_no_pass_lifts_an_adaptation_that_evaluates_text_in_a_field(tmp_path):
    old = "def read(name):\n    name = name.strip()\n    return open(name)\n"
    fixed = old.replace("    return", "    if '..' in name:\n        raise ValueError\n    return")
    story = Story(tmp_path, {"files.py": fixed}, before={"files.py": old})
    for field, is_dangerous in (("name", False), ("eval(name)", True)):
        guard = f"    for part in name.split('/'):\n        check(part, f'{{{field}}}')\n    return"
        story.port({"files.py": old.replace("    return", guard)})
        manifest, capture = story.records(reproducer="hidden_functions")
        proof = ReproducerResult(
            name="hidden_functions",
            tree=capture.candidate_tree,
            passed=True,
            failed=False,
            reason="",
        )
        verdict = decide(manifest, capture, no_build=True, reproducer=proof)
        assert ("dangerous_call" in codes(verdict)) == is_dangerous
