"""What a file says that a name is, where its value is not simply written after it."""

import pytest

from patchwarden.syntax.languages import language_of
from patchwarden.syntax.outline.arithmetic import number
from patchwarden.syntax.outline.definitions import definitions_in
from patchwarden.syntax.outline.expressions import plain
from patchwarden.syntax.reader import Reader


@pytest.mark.parametrize(
    ("suffix", "source", "value"),
    [
        ("c", "enum e { A, B, X };", "2"),
        ("c", "enum e { A = -3, X };", "- 2"),
        ("c", "enum e { A = BASE, B, X };", "( BASE ) + 2"),
        ("c", "typedef enum {\n A = F(1, 2),\n B = 1 << 2,\n#if Y\n C,\n#endif\n X } e;", "6"),
        ("cpp", "class C { public: using X = unsigned; };", "unsigned"),
        ("cpp", "class C { private: int X{64}; };", "64"),
        ("go", "package p\nconst (\n A = 1 << iota\n _\n X\n)\n", "4"),
        ("go", "package p\nconst (\n A = iota\n)\nvar (\n X = 7\n)\n", "7"),
        ("go", "package p\nvar X = []int{1, 2}\n", "[ ] int { 1 , 2 }"),
        ("rs", "enum E { #[default] A, #[cfg(a, b)] X }", "1"),
        ("rs", "#[cfg(unix)]\npub(crate) const X: u8 = 3;", "3"),
        ("rs", "struct X(u32);", "( u32 )"),
        ("java", "enum E { A, @Deprecated X; int n; }", "1"),
        ("ts", "export enum E { A = 1, X }", "2"),
    ],
)
def test_the_value_of_a_name(suffix, source, value):
    data = f"{source}\n".encode()
    code = Reader().read(data, language_of(f"a.{suffix}", data))
    assert [" ".join(each.value) for each in definitions_in(code, "X")] == [value]


@pytest.mark.parametrize(
    ("text", "value"),
    [("0x10u", 16), ("- 1", -1), ("8 - 2 - 1", 5), ("( 1 << 4 ) | 1", 17), ("4 * 1_024", 4096)],
)
def test_arithmetic_is_worked_out(text, value):
    assert number(tuple(text.split())) == value


@pytest.mark.parametrize(
    "text", ["", "010", "0x_", "N + 1", "1 << 2 + 1", "1 << 999", "1 << ( - 1 )", "1 +", "( 1", "²"]
)
def test_what_is_no_certain_number(text):
    assert number(tuple(text.split())) is None


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [("x = ( a , )", True), ("x in ( f ( a , b ) , )", True), ("f ( a , )", False)],
)
def test_a_last_comma_counts_only_where_it_makes_a_tuple(text, is_kept):
    assert (plain(tuple(text.split()))[-2] == ",") == is_kept
