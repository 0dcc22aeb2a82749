"""The contract that every language in the registry keeps. A new language needs a sample here."""

import dataclasses
import re
from pathlib import Path
from typing import NamedTuple

import pytest

import patchwarden
from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.compare.outcomes import compare
from patchwarden.backport.rules.disabled_tests import first_disabling
from patchwarden.syntax.block_heads import heads_around
from patchwarden.syntax.language import Blocks, Disabling, Language, Names, Quoting, Text
from patchwarden.syntax.languages import BY_NAME, LANGUAGES, UNKNOWN, language_of
from patchwarden.syntax.names import is_defined
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.structure import depth_of, is_import


class Sample(NamedTuple):
    head: str
    """A file up to the inside of a function `parse`."""
    tail: str
    statement: str
    """A line of that function, with `%s` for the name that it calls."""
    comment: str
    imports: str | None
    """A line of `head`."""
    line_ends_count: bool
    dangerous: str
    skip: str


SCRIPT = Sample(
    'import a from "a";\nfunction parse(n) {\n', "}\n", "  %s(n)\n", "//", "import", True,
    "eval", "xit",
)  # fmt: skip
SAMPLES = {
    "c": Sample(
        "#include <a.h>\nint parse(int n) {\n", "}\n", "  %s(n);\n", "//", "include", False,
        "system", "GTEST_SKIP",
    ),
    "go": Sample(
        'package a\nimport "b"\nfunc parse(n int) {\n', "}\n", "  %s(n)\n", "//", "import", True,
        "Goexit", "SkipNow",
    ),
    "java": Sample(
        "import a.B;\nclass A {\nvoid parse(int n) {\n", "}\n}\n", "  %s(n);\n", "//", "import",
        False, "getRuntime", "Disabled",
    ),
    "javascript": SCRIPT,
    "typescript": SCRIPT,
    "tsx": SCRIPT,
    "python": Sample(
        "import a\ndef parse(n):\n", "", "  %s(n)\n", "#", "import", True, "eval", "skipTest"
    ),
    "php": Sample(
        "<?php\nuse a\\B;\nfunction parse($n) {\n", "}\n", "  %s($n);\n", "//", "use", False,
        "passthru", "markTestIncomplete",
    ),
    "ruby": Sample(
        "require 'a'\ndef parse(n)\n", "end\n", "  %s(n)\n", "#", "require", True,
        "instance_eval", "pending",
    ),
    "rust": Sample(
        "use a::b;\nfn parse(n: u8) {\n", "}\n", "  %s(n);\n", "//", "use", False, "abort",
        "ignore",
    ),
    "shell": Sample("parse() {\n", "}\n", "  %s $n\n", "#", None, True, "curl", "skip"),
}  # fmt: skip

each_language = pytest.mark.parametrize("language", [e for e in LANGUAGES if e.is_known], ids=repr)


def text(language, *calls):
    sample = SAMPLES[language.name]
    return sample.head + "".join(sample.statement % name for name in calls) + sample.tail


def read(language, *texts):
    return Reader().read_alike([each.encode() for each in texts], language)


@pytest.mark.parametrize("record", [Language, Names, Disabling, Text, Quoting])
def test_no_field_of_a_record_can_be_left_out(record):
    for field in dataclasses.fields(record):
        assert field.default is field.default_factory is dataclasses.MISSING


def test_no_two_languages_share_a_name_or_a_suffix():
    suffixes = [suffix for language in LANGUAGES for suffix in language.suffixes]
    assert len(BY_NAME) == len(LANGUAGES) and len(set(suffixes)) == len(suffixes)
    assert [language for language in LANGUAGES if not language.is_known] == [UNKNOWN]


def test_only_a_languages_own_file_names_it():
    package = Path(patchwarden.__file__).parent
    names = "|".join(language.name for language in LANGUAGES if language.is_known)
    singles_out = re.compile(
        rf"syntax\.languages(\.| import (\w+, )*)({names})\b|BY_NAME\[\"|language\.name (==|!=|in) "
    )
    files = [f for f in package.rglob("*.py") if package / "syntax/languages" not in f.parents]
    assert len(files) > 100
    assert [file.name for file in files if singles_out.search(file.read_text())] == []


@each_language
def test_its_files_are_known_by_suffix_and_interpreter(language):
    assert language.suffixes
    for suffix in language.suffixes:
        assert language_of(f"src/a{suffix}") is language_of(f"A{suffix.upper()}") is language
    for pattern in language.interpreters:
        program = re.match(r"\w+", pattern)[0]
        assert language_of("run", f"#!/usr/bin/env {program}\n".encode()) is language


@each_language
def test_comments_and_blank_lines_are_ignored_and_code_is_not(language):
    plain = text(language, "first", "second")
    padded = plain.replace("\n", f" {SAMPLES[language.name].comment} words\n\n")
    one, two, other = read(language, plain, padded, text(language, "first", "third"))
    assert not one.exact and one.language is language
    assert one.text == two.text != other.text


@each_language
def test_line_ends_count_where_they_end_a_statement(language):
    plain = text(language, "first", "second")
    one, two = read(language, plain, plain.replace("\n  second", " second"))
    assert (one.text != two.text) == SAMPLES[language.name].line_ends_count


@each_language
def test_a_lone_carriage_return_hides_no_code_in_a_comment(language):
    plain = text(language, "first")
    comment = SAMPLES[language.name].comment
    one, crlf = read(language, plain, plain.replace("\n", "\r\n"))
    assert (one.text == crlf.text) == language.ignores_crlf_and_bom
    (hidden,) = read(language, f"{comment} a\rb\n{plain}")
    assert hidden.exact or not language.ignores_crlf_and_bom


@each_language
def test_an_unclosed_literal_is_compared_exactly(language):
    (code,) = read(language, text(language, "first") + 'x = /* "\n')
    assert code.exact


@pytest.mark.parametrize("language", [each for each in LANGUAGES if each.refusal_of], ids=repr)
def test_its_compiler_accepts_good_source_only(language):
    good = text(language, "first").encode()
    assert language.refusal_of(good) is None
    assert language.refusal_of(good + b")").line == good.count(b"\n") + 1


@pytest.mark.parametrize("language", [each for each in LANGUAGES if each.edits_parse], ids=repr)
def test_an_edit_too_large_to_parse_is_compared_exactly(language, monkeypatch):
    versions = [text(language, "first").encode(), text(language, "second").encode()]
    assert not Reader().read_edited(versions, language)[1].exact
    monkeypatch.setattr("patchwarden.syntax.languages.common.grammar.PARSED_NODES", 5)
    assert Reader().read_edited(versions, language)[1].exact


@each_language
def test_a_function_is_a_scope_a_definition_and_a_block(language):
    (code,) = read(language, text(language, "first"))
    at = code.text.index(code.lexicon["first"])
    assert code.scope_at(at, at + 1).is_function and code.name_at(at, at + 1).endswith("parse")
    assert is_defined(code, code.lexicon["parse"])
    unit = code.units.at(at)
    heads = list(heads_around(code, unit, depth_of(code, code.units[unit]), 0))
    assert bool(heads) == (language.blocks is not Blocks.NOT_FOLLOWED)


@each_language
def test_only_an_import_is_taken_for_one(language):
    (code,) = read(language, text(language, "first", "second"))
    found = [code.lexicon.show(unit) for unit in code.units if is_import(code, unit)]
    keyword = SAMPLES[language.name].imports
    assert [keyword in each for each in found] == ([True] if keyword else [])


@each_language
def test_a_fragment_has_the_tokens_of_the_file(language):
    reader = Reader()
    code = reader.read(text(language, "first").encode(), language)
    assert reader.read_fragment("first", code) == code.lexicon["first"]


@each_language
def test_a_faithful_backport_passes_and_one_without_the_hunk_does_not(language):
    calls = ("a", "b"), ("a", "check", "b"), ("a", "b", "old")
    for candidate, passes in ((("a", "check", "b", "old"), True), (("a", "b", "old"), False)):
        codes = read(language, *(text(language, *each) for each in (*calls, candidate)))
        outcomes, is_upstreams_change = compare(Versions(*codes))
        assert all(each.code == "same" for each in outcomes) == is_upstreams_change == passes


@each_language
def test_it_has_dangerous_names_and_ways_to_skip_a_test(language):
    sample = SAMPLES[language.name]
    assert sample.dangerous in language.dangerous_names
    assert set(language.harmless_methods) <= set(language.dangerous_names)
    old, new = text(language, "first"), text(language, "first", "second")
    skipped = text(language, sample.skip, "first", "second")
    assert first_disabling(Versions(*read(language, old, new, old, new))) is None
    assert first_disabling(Versions(*read(language, old, new, old, skipped))) is not None
