"""Python's strings end where a real Python 3.14 says: Pyodide's, which runs under Node."""

import json
import random
import subprocess

import pytest
from support.comparing import ACCEPTED, DIVERGENT, read, verdict
from support.registry import npm_files

ORACLE = """
import io, json, tokenize, warnings

def tokens(source):
    "Each outermost string is one token, which keeps all but its comments."
    compile(source, "", "exec")
    lines, found, depth = source.splitlines(True), [], 0
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        kind, (row, column) = tokenize.tok_name[token.type], token.start
        if kind == "COMMENT":
            lines[row - 1] = lines[row - 1][:column] + "\\n"
        elif kind.endswith("STRING_START"):
            start, depth = (start if depth else token.start), depth + 1
        elif kind.endswith("STRING_END"):
            depth -= 1
            if not depth:
                text = "".join(lines[start[0] - 1 : row - 1]) + lines[row - 1][: token.end[1]]
                found.append(text[start[1] :])
        elif token.string.strip() and not depth:
            found.append(token.string)
    return found

def tokens_if_valid(source):
    try:
        return tokens(source)
    except (SyntaxError, ValueError, MemoryError):  # the last is a bug of tokenize
        return None

warnings.simplefilter("ignore")
json.dumps([tokens_if_valid(source) for source in json.loads(sources)])
"""
DRIVER = """
const [oracle, sources] = JSON.parse(require("fs").readFileSync(0, "utf8"));
require("./pyodide.js").loadPyodide().then((python) => {
  python.globals.set("sources", JSON.stringify(sources));
  console.log(python.runPython(oracle));
}).catch((error) => { console.error(error.message); process.exitCode = 1; });
"""
TEXT = ["a", " ", "#", "{{", "}}", "'", '"', "\\'", '\\"', "\\\\", "\\", "\\N{DASH}", ":", "\n"]
FIELD_ENDS = ["", "", "!r", " = ", ":#x", ":'>9", ':">9', ":{w}.{p}", "!s:=5", "  # }'\"\n"]
FORMS = ["%s", "d[%s]", "g(%s, 1)", " {%s: 2}", "(lambda: %s)", "b if%s else c", "\n%s", "b != %s"]


def literal(dice, depth):
    prefix = dice.choice(["", "r", "f", "f", "F", "rf", "fR", "t", "Tr"])
    quote, body = dice.choice(["'", '"', "'''", '"""']), ""
    for _ in range(dice.randint(0, 3)):
        if prefix not in ("", "r") and dice.random() < 0.6:
            inner = literal(dice, depth - 1) if depth else " b"
            body += "{" + dice.choice(FORMS) % inner + dice.choice(FIELD_ENDS) + "}"
        else:
            body += dice.choice(TEXT).replace("DASH", "EN DASH")
    return prefix + quote + body + quote


def spelt_by_line(tokens):
    """As our lexer spells a string of several lines."""
    for token in tokens:
        first, *rest = token.split("\n")
        yield from (first, *(f'"{line}' for line in rest))


def test_generated_strings_have_the_tokens_that_python_gives_them(tmp_path):
    for path, data in npm_files("pyodide", "314.0.8").items():
        (tmp_path / path.rpartition("/")[2]).write_bytes(data)
    dice = random.Random(0)
    sources = [f"a = g({literal(dice, 2)}, b)  # ' c\n" for _ in range(2_000)]
    given = json.dumps([ORACLE, sources])
    done = subprocess.run(
        ["node", "-e", DRIVER], cwd=tmp_path, input=given, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]

    valid = [each for each in zip(sources, json.loads(done.stdout), strict=True) if each[1]]
    assert sum(source.count("{") > 3 for source, _ in valid) > 100
    for source, tokens in valid:
        (code,) = read("py", source)
        assert not code.exact, source
        assert [*map(code.lexicon.spell, code.text[1:-1])] == [*spelt_by_line(tokens)], source


@pytest.mark.parametrize("text", ['f"{a"', 'f"{a:"}"', 'f"}"', 'f"{a)}"', 'f"a\n"', 'f"{' * 300])
def test_a_string_that_python_would_refuse_is_compared_exactly(text):
    assert read("py", f"a = {text}\n")[0].exact


def test_a_backport_beside_a_nested_string_may_differ_in_comments_but_not_in_the_string():
    old = 'def f(d):\n    log(f"{d["#"]}")\n    return d\n'
    new = old.replace("    return", '    check(t"{d["#"] + "a"}")\n    return')
    assert verdict("py", old, new, old, new.replace(")\n", ")  # why\n")) == ACCEPTED
    assert verdict("py", old, new, old, new.replace('"a"', '"b"')) == DIVERGENT
