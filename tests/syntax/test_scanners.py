"""The lexers that scan a file in pieces, and the grammars that check a candidate's edits."""

import random

import pytest
from support.stories import Story, codes

from patchwarden.errors import LimitExceeded
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.languages.scanning.excerpt import edited_part
from patchwarden.syntax.reader import Reader

PARTS = {
    "go": [
        "func a(b []int) {\n\tfor _, c := range []int{1} {\n\t\td(c)\n\t}\n\te(func() {f++})\n}\n",
        "type A struct {\n\tb int\n}\n",
        "var a = `\n}\n// b\n`\n",
        "/*\n}\n*/\n",
        "func (a *A) b() {\n\tif c := func() bool {\n\t\treturn d\n\t}\n\tc() { e }\n}\n",
    ],
    "java": [
        "class A {\n    List<List<B>> b() {\n        return c >> 1;\n    }\n    int d;\n}\n",
        'class B {\n    String a = """\n    }\n    // b\n    """;\n}\n',
        "/*\n}\n*/\n",
    ],
    "rs": [
        "impl A {\n    /// a\n    fn b() {\n        c(|| &&d);\n    }\n}\n",
        "/// a\n#[derive(Parser)]\nenum B {\n    C {\n        d: u8,\n    }\n    /// e\n}\n/// f\n",
        "macro_rules! m {\n    () => {\n        /// a\n    };\n    () => { #[derive(A)] };\n}\n",
        'const A: &str = r#"\n}\n// b\n"#;\n',
        "m! {\n    a {\n    }\n    /// b\n    c >> d\n}\n",
    ],
    "ts": [
        "const a = () => {\n  b()\n}\n",
        "class A {\n  b() {\n  }\n  c = 1\n  [d]: E\n}\n",
        "do {\n  a()\n}\nwhile (b)\nc()\n",
        "a = `\n}\n${ {\n}\n} // b`\n",
        "type A = {\n  b: {\n  }\n  c: () => void\n}\n",
        "f(() => {\n  if (a) {\n  }\n  else b()\n});\n",
    ],
    "jsx": ["a = <b c={() => {\n  }\n}>\n{d(() => {\n});\n}// e</b>\n", "function f() {\n}\n"],
    "php": [
        "function a() {\n    b(array(function () {\n    }\n    ,));\n}\n",
        "if ($a):\n    if ($b) {\n    }\nelse:\n    c();\nendif;\n",
        "?>\n}\n// a\n<?php\n",
        "$a = <<<A\n}\n// b\nA;\n",
    ],
    "rb": [
        "class A\n  def b\n    c do\n    end\n    .d\n  end\nend\n",
        "a(<<A, if b\nend\n# c\nA\nend\n)\n",
        "=begin\nend\n=end\n",
        "a = %w[\nend\n#b\n]\n",
        "def a\nend\n# coding: binary\n",
    ],
}
OPENINGS = {"php": "<?php\n", "go": "package a\n"}


def described(code):
    tokens = [(code.lexicon.spell(token), code.line_of(at)) for at, token in enumerate(code.text)]
    return code.exact, tokens, code.scopes, [code.lexicon.show(unit) for unit in code.units]


@pytest.mark.parametrize("suffix", PARTS)
def test_pieces_that_are_remembered_give_what_the_whole_file_gives(suffix, monkeypatch):
    language, dice, reader = language_of(f"a.{suffix}"), random.Random(0), Reader()
    texts = [
        (OPENINGS.get(suffix, "") + "".join(dice.choices(PARTS[suffix], k=5))).encode()
        for _ in range(25)
    ]
    in_pieces = [reader.read(text, language) for text in texts]
    assert not any(code.exact for code in in_pieces)
    assert max(len(code.chunks) for code in in_pieces) > 3

    monkeypatch.setattr(language.lexer.__self__, "closer", lambda source: "")
    for text, code in zip(texts, in_pieces, strict=True):
        whole = Reader().read(text, language)
        assert len(whole.chunks) == 1 and described(whole) == described(code)


@pytest.mark.parametrize("suffix", PARTS)
def test_text_that_is_cut_or_garbled_is_read_or_kept_exactly(suffix):
    language, dice, reader = language_of(f"a.{suffix}"), random.Random(1), Reader()
    text = "".join(PARTS[suffix])
    for _ in range(200):
        a, b, c = (dice.randrange(len(text)) for _ in range(3))
        source = (
            OPENINGS.get(suffix, "")
            + text[:a]
            + text[b : b + 5]
            + text[c:][: dice.choice((0, 999))]
        )
        code = reader.read(source.encode(), language)
        assert all(0 <= scope.start < scope.end <= len(code.text) for scope in code.scopes)
        assert not code.exact or code.lexicon.show(code.text) == source


@pytest.mark.parametrize(
    ("path", "form", "right", "broken"),
    [
        (
            "a.ts",
            "function f() {\nstart()\n%suse()\n}\n",
            "let a: A\n[b] = c\n",
            "let a: A[b] = c\n",
        ),
        (
            "a.js",
            "function f() {\nstart()\n%suse()\n}\n",
            "g(b)\n{ c() }\n",
            "g(b) { c() }\n",
        ),
    ],
)
def test_layout_that_breaks_or_changes_a_hunk_does_not_pass(tmp_path, path, form, right, broken):
    sides = {"fix": {path: form % right}, "before": {path: form % ""}}
    assert Story(tmp_path / "a", **sides).judge({path: form % f"\n{right}"}).status.accepted
    assert not Story(tmp_path / "b", **sides).judge({path: form % broken}).status.accepted


def test_a_syntax_error_with_the_right_tokens_needs_review(tmp_path):
    form = "class A {\n  void f() {\n    start();\n%s    use();\n  }\n}\n"
    story = Story(tmp_path, {"A.java": form % "g(a < b, c >= d);\n"}, before={"A.java": form % ""})
    assert "syntax_unreadable" in codes(story.judge({"A.java": form % "g(a < b, c > = d);\n"}))


def test_only_the_blocks_that_an_edit_leaves_alone_are_not_parsed():
    old = b"class A {\n  void a() {\n    b();\n  }\n  void c() {\n    d();\n    e();\n  }\n}\n"
    language = language_of("A.java")
    for new in (old.replace(b"d()", b"f()"), old.replace(b"    d();\n", b"")):
        part = edited_part(old, new, Reader().read(new, language))
        assert part == new.replace(b"    b();\n", b"")


@pytest.mark.parametrize(
    "text", ["a = {} / b / c", "f(a) \n/b/.test(c)", "a = `${b`", "a = <b>}</b>", "a\\u0062()"]
)
def test_script_that_only_a_parser_could_cut_is_compared_exactly(text):
    assert Reader().read(text.encode(), language_of("a.js")).exact


@pytest.mark.parametrize(("suffix", "head"), [("rs", "{}const a:"), ("ts", "interface a < ")])
def test_heads_that_never_end_are_refused_before_they_take_quadratic_time(suffix, head):
    code = Reader().read(head.encode() * 1_000, language_of(f"a.{suffix}"))
    with pytest.raises(LimitExceeded, match="steps a token"):
        code.name_at(0, 1)
