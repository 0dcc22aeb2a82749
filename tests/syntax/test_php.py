"""PHP's tokens: equal where PHP reads the same program, and only there."""

import json
import subprocess

import pytest
from support.stories import Story, codes

from patchwarden.syntax.cases import find_cases
from patchwarden.syntax.languages import UNKNOWN, language_of
from patchwarden.syntax.reader import Reader

PHP = language_of("a.php")

ALIKE = [
    ("<?php a( 1 ); # b\n/* c */ // d\n", "<?php\na(1);"),
    ("<?php $a = array(1, array(),);", "<?php $a = [1, []];"),
    ("<?php if ($a) {} elseif (NULL) {}", "<?php IF ($a) {} else if (null) {}"),
    ("<?php class A { public static function b() {} }", "<?php class A { static function b() {} }"),
    ("<?php /** Words.\n * @param int $a\n */ function f($a) {}", "<?php function f($a) {}"),
]
UNLIKE = [
    ("<?php // a ?> b", "<?php // a ?> c"),
    ("<?php # a ?><?php b();", "<?php # a ?><?php c();"),
    ("<?php a(); ?> <b>", "<?php a(); ?><b>"),
    ("<?php a(); ?>\n\n", "<?php a(); ?>\n"),
    ("\n<?php a();", "<?php a();"),
    ("<p>// a</p>", "<p>// b</p>"),
    ("<?php #[A]\nfunction f() {}", "<?php #[B]\nfunction f() {}"),
    ("<?php $a = <<<A\n// b\nAB\nA;", "<?php $a = <<<A\n// c\nAB\nA;"),
    ("<?php $a = <<<'A'\n  b\n  A;", "<?php $a = <<<'A'\n  b\n A;"),
    ('<?php "{$a["#"]} b";', '<?php "{$a["#"]} c";'),
    ("<?php '\\\\'; a(); // '", "<?php '\\\\'; b(); // '"),
    ("<?php /*/ a(); /*/ b();", "<?php /*/ a(); /*/ c();"),
    ("<?php __halt_compiler(); // a", "<?php __halt_compiler(); // b"),
    ("<?php new \\A();", "<?php new\\A();"),
    ("<?php $a = 1 . 2;", "<?php $a = 1.2;"),
    ("<?php $a - -$b;", "<?php $a--;$b;"),
    ("<?php A::NULL;", "<?php A::null;"),
    ("<?php $a->array(1);", "<?php $a->b[1];"),
    ("<?php [$a, , $b] = $c;", "<?php [$a, $b] = $c;"),
]
UNLIKE_IN_EFFECT = [
    ("<?php #[A]\nfunction f() {}", "<?php #[A] function f() {}"),
    ('<?php /** @Route("/a") */ function f() {}', '<?php /** @Route("/b") */ function f() {}'),
    (
        "<?php /** @ORM\\Column(\n * length=1) */ a();",
        "<?php /** @ORM\\Column(\n * length=2) */ a();",
    ),
    ("<?php /** @test */ function f() {}", "<?php /* @test */ function f() {}"),
]
TOKENS = """
foreach (json_decode(stream_get_contents(STDIN)) as $source) {
    $kept = array_filter(PhpToken::tokenize($source), fn($token) => !$token->isIgnorable());
    echo json_encode(array_column($kept, 'text')), "\\n";
}
"""


def read(*texts):
    return Reader().read_alike([each.encode() for each in texts], PHP)


@pytest.mark.parametrize("texts", ALIKE)
def test_layout_comments_and_other_spellings_do_not_count(texts):
    one, other = read(*texts)
    assert not one.exact and one.text == other.text


@pytest.mark.parametrize("texts", UNLIKE + UNLIKE_IN_EFFECT)
def test_what_php_or_a_tool_reads_otherwise_has_other_tokens(texts):
    one, other = read(*texts)
    assert one.text != other.text


def test_php_itself_tells_these_pairs_apart():
    programs = json.dumps([text for pair in UNLIKE for text in pair])
    lines = subprocess.check_output(["php", "-r", TOKENS], input=programs, text=True).splitlines()
    pairs = zip(UNLIKE, lines[::2], lines[1::2], strict=True)
    assert [pair for pair, one, other in pairs if one == other] == []


@pytest.mark.parametrize("text", ["<? a(); // b", '<?php "{$a[/* " */ 1]}";', "<?php A\\ B();"])
def test_what_depends_on_a_setting_or_is_in_doubt_is_compared_exactly(text):
    assert read(text)[0].exact


@pytest.mark.parametrize("line", ["`ls`;", "SYSTEM($a);", "\\Exec($a);", "Die;", "'passthru'($a);"])
def test_each_way_to_run_a_program_or_stop_has_a_dangerous_name(line):
    (code,) = read(f"<?php {line}")
    assert any(code.lexicon.spell(token) in PHP.dangerous_names for token in code.text)


def test_an_include_file_is_php_only_if_it_opens_as_one():
    assert language_of("func.inc", b"<?php\n") is PHP
    assert language_of("recipe.inc", b'SRC_URI = "a"\n') is UNKNOWN


@pytest.mark.parametrize(
    ("save", "is_harmed"),
    [
        (lambda text: "\ufeff" + text, True),
        (lambda text: text.replace("\n", "\r\n"), True),
        (lambda text: text.replace("\n", "\n\n", 1), False),
    ],
)
def test_a_byte_order_mark_or_crlf_that_php_would_print_is_noticed(tmp_path, save, is_harmed):
    old = "<?php\nfunction f($a) {\n  start();\n  mail_out('a\nb', $a);\n}\n"
    new = old.replace("  mail_out", "  check($a);\n  mail_out")
    verdict = Story(tmp_path, {"a.php": new}, before={"a.php": old}).judge({"a.php": save(new)})
    assert codes(verdict) == ({"encoding_breaks_file"} if is_harmed else set())


def test_cases_of_phpunit_are_found():
    (code,) = read(
        "<?php class ATest extends B {\n public function testA() {}\n"
        " /** @test */\n public function b() {}\n #[Test]\n function c() {}\n"
        " private function testHelper() {}\n function d() {}\n}\n"
    )
    assert [case.name for case, _ in find_cases(code) if not case.kind] == ["testA", "b", "c"]
