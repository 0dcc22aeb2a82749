"""What saves time on large files gives what the plain way gives."""

import random
import re
from itertools import accumulate

import pytest

from patchwarden.syntax.languages import BY_NAME
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.tokens.token_search import Phrases

DIRECTIVES = ["#if A", "#if 0", "#else", "#endif", "#a \\"]
LINES = {
    BY_NAME["c"]: [
        "}",
        "}",
        "}",
        "",
        "f(a) {",
        "class B {",
        "a = 1;",
        "x",
        "/* b",
        "*/",
        *DIRECTIVES,
    ],
    BY_NAME["python"]: ["", "", "def f(a):", "  b = 1", "# c", 'd = """\n\ne\n"""', "g(\n\nh)"],
    BY_NAME["unknown"]: ["", "", "a: b", "\tc d", "}"],
}


def versions(language, seed):
    dice = random.Random(seed)
    lines = dice.choices(LINES[language], k=dice.choice((0, 3, 40, 400)))
    for _ in range(3):
        at = dice.randint(0, len(lines))
        lines[at : at + dice.randint(0, 3)] = dice.choices(LINES[language], k=dice.randint(0, 3))
        yield ("\n".join(lines) + dice.choice(("", "\n", "\n*/\n"))).encode()


def spelt(code):
    return [(code.lexicon.spell(t), code.line_of(at)) for at, t in enumerate(code.text)]


@pytest.mark.parametrize("language", LINES)
def test_what_a_reader_remembers_changes_no_token_line_or_scope(language):
    reader = Reader()
    for seed in range(150):
        for data in versions(language, seed):
            known, fresh = reader.read(data, language), Reader().read(data, language)
            assert (spelt(known), known.scopes) == (spelt(fresh), fresh.scopes)


@pytest.mark.parametrize("language", LINES)
def test_units_made_by_chunk_are_those_of_the_whole_text(language):
    for seed in range(150):
        old, _, new = Reader().read_alike(list(versions(language, seed)), language)
        units = old.split(old.text)
        starts = list(accumulate(map(len, units), initial=0))
        assert list(old.units) == units == [old.units[n] for n in range(len(old.units))]
        assert old.units[2:-3] == units[2:-3]
        assert [old.units.start(n) for n in range(len(starts))] == starts
        assert [old.units.at(end - 1) for end in starts[1:]] == list(range(len(units)))

        for a0, a1, b0, b1 in reversed(old.units.edits_to(new.units)):
            units[a0:a1] = new.units[b0:b1]
        assert "".join(units) == new.text


def test_a_phrase_is_found_alike_before_and_after_the_index_is_made():
    dice = random.Random(0)
    text = "".join(dice.choices("abc\u0100\U00010000", (20, 5, 5, 1, 1), k=9_000))
    phrases = Phrases(text)
    for _ in range(1_200):
        at, start, end = dice.randrange(9_000), dice.randrange(2_000), dice.randint(7_000, 9_000)
        phrase = text[at : at + dice.choice((1, 2, 4, 5, 90))] + dice.choice(("", "", "b", "z"))
        expected = re.compile(f"(?={phrase})").finditer(text, start, end)
        assert list(phrases.find(phrase, start, end)) == [match.start() for match in expected]
    assert phrases._indexes


@pytest.mark.parametrize("language", LINES)
def test_units_that_share_another_texts_chunks_are_those_of_their_own_text(language):
    for seed in range(150):
        old, _, new = Reader().read_alike(list(versions(language, seed)), language)
        assert list(old.units.of_similar(new.text)) == new.split(new.text)


def test_a_function_seen_at_the_top_of_a_file_is_read_anew_inside_a_block():
    reader = Reader()
    first, second = b"int f() {\n}\n", b"#if A\n#else\n#endif\nint g() {\n}\n"
    heads = [b"", b"struct S {\n", b"#if 0\n", b"#if B\nstruct S {\n#else\n", b"int h() {\n"]
    for head in heads + heads:
        for tail in (b"", b"#endif\nint i() {\n}\n};\n"):
            data = head + first + second + first + tail
            assert (
                reader.read(data, BY_NAME["c"]).scopes == Reader().read(data, BY_NAME["c"]).scopes
            )
    inside = reader.read(heads[1] + first + second + b"};\n", BY_NAME["c"])
    assert [scope.name for scope in inside.scopes] == ["S", "S::f", "S::g"]
