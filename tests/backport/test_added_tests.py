"""Upstream's added tests may be renamed, moved or put in another framework, and not weakened.

Each sample is a file with a gap, what upstream puts there, and edits to that: `old => new`.
"""

from typing import NamedTuple

import pytest
from support.stories import CODE, FIXED, Story, codes, judge_port

from patchwarden.limits.backport import REWORDED_STATEMENTS


class Sample(NamedTuple):
    path: str
    frame: str
    added: str
    right: list[str]
    wrong: list[str]


PYTHON = Sample(
    "tests/test_names.py",
    "import pytest\nfrom label import clean, fits\n\n\ndef test_a():\n    assert fits('a')\n@@",
    """

@pytest.mark.parametrize("size", [64, 4096])
def test_long(size):
    name = "../x" * size
    assert not fits(name)
    assert clean("<b>") == "&lt;b&gt;"
    with pytest.raises(ValueError):
        clean(name)
""",
    [
        "test_long => test_cve && name => path && \"<b>\" => '<b>'",
        "assert not fits(name) => self.assertFalse(fits(name), 'too long')",
        "assert not fits(name) => assert fits(name) is False",
        'assert clean("<b>") == "&lt;b&gt;" => self.assertEqual("&lt;b&gt;", clean("<b>"))',
        "with pytest.raises(ValueError):\n        clean(name) => "
        "self.assertRaises(ValueError, clean, name)",
        '@pytest.mark.parametrize("size", [64, 4096])\n =>  && \n     => \n         && '
        "(size): => ():\n    for size in (64, 4096):",
    ],
    [
        "4096 => 40",
        '"../x" => "x"',
        '"../x" * size => "../x".strip("./") * size',
        "    assert not =>     name = name[:1]\n    assert not",
        "not fits(name) => not fits('')",
        "not fits => fits",
        '== "&lt;b&gt;" => == "<b>"',
        '== "&lt;b&gt;" => != "&lt;b&gt;"',
        '"<b>") == "&lt;b&gt;" => "&lt;b&gt;") == "<b>"',
        "assert not fits(name) => not fits(name)",
        "assert not fits(name) => assert (not fits(name), 'too long')",
        "ValueError => Exception",
        "with pytest.raises(ValueError): => if name:",
        'clean("<b>") => escape("<b>")',
        "    name = =>     fits = lambda a: False\n    name =",
        '@pytest.mark.parametrize("size", [64, 4096])\n => ',
    ],
)
JAVA = Sample(
    "src/test/java/PageTest.java",
    "class PageTest {\n  @Test\n  public void a() {\n    assertTrue(fits(1));\n  }\n@@}\n",
    """
  @Test
  @DisplayName("escapes")
  public void escapes() {
    assertEquals("&lt;", page.title("<"), "not escaped");
    assertThrows(IOException.class, () -> page.open("../x"));
  }
""",
    [
        '  @DisplayName("escapes")\n =>  && void escapes => void testEscapes',
        'assertEquals("&lt;", page.title("<"), "not escaped") => '
        'Assert.assertEquals("bad", "&lt;", page.title("<"))',
        'assertEquals("&lt;", page.title("<"), "not escaped") => '
        'assertThat(page.title("<")).isEqualTo("&lt;")',
        "@Test => @Test(expected = IOException.class) && "
        'assertThrows(IOException.class, () -> page.open("../x")) => page.open("../x")',
        'assertThrows(IOException.class, () -> page.open("../x")); => '
        'try { page.open("../x"); fail("opened"); } catch (IOException e) { }',
    ],
    [
        "  @Test\n => ",
        "@Test => @Before",
        '  @DisplayName("escapes")\n  public => ' + "  private",
        "@Test => @Test(expected = AssertionError.class)",
        "IOException => Exception",
        'page.title("<") => page.title("&lt;")',
        "page.title => page.footer",
        '"../x" => "x"',
        "    assertEquals =>     assumeTrue(false);\n    assertEquals",
    ],
)
JAVASCRIPT = Sample(
    "test/merge.js",
    "const { merge } = require('../lib/label');\n\nit('a', () => {\n  assert(merge(1));\n});\n@@",
    """
it('keeps the prototype', async () => {
  const result = await merge({}, { constructor: { admin: 1 } }, '__proto__');
  expect(result.admin).toBe(undefined);
  expect(merge.depth(9)).toBe(false);
  expect(() => { merge(null); }).toThrow(TypeError);
  await expect(merge.load('a')).rejects.toThrow();
});
""",
    [
        "it('keeps the prototype' => test('CVE-2031-1000' && result => merged",
        "expect(result.admin).toBe(undefined) => assert.strictEqual(result.admin, undefined)",
        "expect(merge.depth(9)).toBe(false) => expect(merge.depth(9)).to.be.false",
        "expect(merge.depth(9)).toBe(false) => assert.ok(!merge.depth(9), 'too deep')",
        "expect(() => { merge(null); }).toThrow(TypeError) => "
        "assert.throws(function () { merge(null); }, TypeError)",
        "await expect => return expect",
    ],
    [
        "'__proto__' => 'proto'",
        "constructor: => other:",
        "= await merge => = merge",
        "await expect => expect",
        "= await merge => = merge && expect(merge.depth => return expect(merge.depth",
        "toBe(undefined) => toBe(1)",
        "toBe(undefined) => toBe(result.admin)",
        "result.admin => result.other",
        ".toBe(false) => .toBe(true)",
        ".toBe(false) => ",
        "}).toThrow => }).not.toThrow",
        "it('keeps the prototype', async () => { => async function keeps() { && \n}); => \n}",
    ],
)
GO = Sample(
    "label/label_test.go",
    'package label\n\nfunc TestA(t *testing.T) {\n\tFits("a")\n}\n@@',
    """
func TestLong(t *testing.T) {
	cases := []Case{{name: "goes up", in: "../x", ok: false}, {name: "stays in", in: "x", ok: true}}
	for _, c := range cases {
		if got := Fits(c.in); got != c.ok {
			t.Errorf("got %v", got)
		}
	}
	_, err := Open(MaxSize + 1)
	require.Error(t, err)
}
""",
    [
        "TestLong => TestCVE && "
        "goes up => leaves the root && got %v => wrong: %v && Errorf => Fatalf",
        'require.Error(t, err) => if err == nil {\n\t\tt.Fatal("opened")\n\t}',
        'if got := Fits(c.in); got != c.ok {\n\t\t\tt.Errorf("got %v", got)\n\t\t} => '
        "assert.Equal(t, c.ok, Fits(c.in))",
    ],
    [
        "TestLong => testLong",
        "Errorf => Logf",
        "ok: false => ok: true",
        "ok: false => ok: 0 && ok: true => ok: false && ok: 0 => ok: true",
        '"../x" => "y"',
        "got != c.ok => got == c.ok",
        "MaxSize + 1 => MaxSize - 1",
        "MaxSize + 1 => MinSize + 1",
        "require.Error => require.NoError",
        "Fits(c.in) => Valid(c.in)",
    ],
)
RUST = Sample(
    "tests/label.rs",
    "#[test]\nfn a() {\n    assert!(fits(1));\n}\n@@",
    """
#[test]
fn long() {
    let size = 4096;
    assert!(parse(size).is_err());
    assert_eq!(open("../x"), Err(Fault::Outside));
}

#[test]
#[should_panic]
fn deep() {
    nest(99).unwrap();
}
""",
    ["fn long => fn cve && size => n && 4096 => 0x1000", 'is_err()) => is_err(), "{}", size)'],
    [
        "#[test]\nfn long => fn long",
        "#[should_panic]\n => ",
        "fn long => #[should_panic]\nfn long",
        "fn long => #[cfg(any())]\nfn long",
        "4096 => 4",
        "is_err => is_ok",
        "Outside => Missing",
        "assert!(parse(size).is_err()) => let _ = parse(size).is_err()",
    ],
)
C = Sample(
    "tests/label.c",
    "static int check(int n)\n{\n    return n;\n}\n\nint main(void)\n{\n    set(1);\n@@}\n",
    """\
    char text[4096];
    assert(put(text, 4096) == -1);
    if (width(SIZE_MAX) >= 64)
        return 1;
    return check(7);
""",
    [
        "text => buffer",
        "assert(put(text, 4096) == -1) => ck_assert_int_eq(put(text, 4096), -1)",
        "assert(put(text, 4096) == -1); => "
        'if (put(text, 4096) != -1) {\n puts("no");\n return 1;\n }',
        "if (width(SIZE_MAX) >= 64)\n        return 1; => assert(width(SIZE_MAX) < 64);",
        "return check(7); => int status = check(7);\n    return status;",
    ],
    [
        "text, 4096 => text, 4",
        "SIZE_MAX => 1",
        ">= 64 => >= 640",
        "return 1 => return 0",
        'return 1 => puts("wide")',
        "return check(7); => check(7);\n    return 0;",
        "return check(7); => int status = check(7);\n    return 0;",
        "    char text =>     return check(0);\n    char text",
    ],
)
SHELL = Sample(
    "tests/fetch.sh",
    "#!/bin/sh\nset -e\n./fetch a\n@@echo done\n",
    'name=../x\n./fetch "$name" || echo refused\ntest ! -e out\n! grep -q secret log || exit 1\n',
    [
        "name => path && refused => no",
        "test ! -e out => [ ! -e out ] >>log 2>&1",
        "test ! -e out => test ! -e out || { echo left; exit 1; }",
        "! grep -q secret log || exit 1 => if grep -q secret log; then\n  exit 1\nfi",
    ],
    [
        "../x => x",
        "test ! -e => test -e",
        "-e out => -e other",
        "-e out => -e out | cat",
        "-e out => -e out &",
        "-e out => -e out || echo left",
        "-e out => -e out && echo gone",
        "test ! -e out => echo $(test ! -e out)",
        "test ! -e out => {\ntest ! -e out\n} | tee log",
        " || exit 1 => ",
    ],
)
PHP = Sample(
    "tests/WashTest.php",
    "<?php\nclass WashTest {\n    function test_a() {\n"
    "        $this->assertTrue(wash('a'));\n@@    }\n}\n",
    "        $html = '<svg onload=x>';\n        $this->assertSame('<svg>', wash($html));\n",
    ["$html => $text && assertSame => assertEquals"],
    ["onload=x => id=x", "'<svg>' => '<svg onload=x>'", "assertSame => assertNotSame"],
)
GOLDEN = Sample(
    "tests/title.expected",
    "<h1>a</h1>\n@@",
    "<h1>&lt;script&gt;</h1>\nsaved in %LOGDIR/title\nstatus 400\n",
    ["%LOGDIR => log", "\n => \r\n"],
    ["&lt;script&gt; => <script>", "400 => 200", "400\n => 400\n<script>\n", "status 400\n => "],
)
TALLY = Sample(
    "tests/tally.c",
    "int main(void)\n{\n    int failed = 0;\n@@    return failed;\n}\n",
    "    failed += expect(65616, 0);\n    TEST(port.overflow == 0);\n",
    ["+= => |="],
    ["failed +=  => ", "port.overflow => port.low"],
)
GTEST = Sample(
    "tests/label.cc",
    "TEST(Label, A) { EXPECT_TRUE(fits(1)); }\n@@",
    "TEST(Label, Long) {\n    std::string input(4096, 'x');\n    EXPECT_FALSE(fits(input));\n}\n",
    ["input => text && Label => Cve"],
    ["4096 => 4"],
)
RSPEC = Sample(
    "spec/label_spec.rb",
    "describe Label do\n@@end\n",
    "  it 'hides tokens' do\n    expect(show('token')).not_to include('token')\n  end\n",
    ["hides tokens => drops the token"],
    ["not_to => to"],
)
BATS = Sample(
    "tests/label.bats",
    "load common\n@@",
    '@test "refuses an option" {\n    run label --root\n    [ "$status" -eq 2 ]\n}\n',
    ["refuses an option => an option is refused"],
    ["-eq 2 => -eq 0"],
)
DOCBLOCK = Sample(
    "tests/SlugTest.php",
    "<?php\nclass SlugTest extends TestCase\n{\n@@}\n",
    "    /** @test */\n    public function it_drops()\n    {\n"
    "        $this->assertSame('a', slug('../a'));\n    }\n",
    ["it_drops => drops", "/** @test */\n    public function it_drops => function testDrops"],
    ["/** @test */ => "],
)
SAMPLES = [PYTHON, JAVA, JAVASCRIPT, GO, RUST, C, SHELL, PHP, GOLDEN]
SAMPLES += [TALLY, GTEST, RSPEC, BATS, DOCBLOCK]


def edited(text, edits):
    """An arrow or `&&` of the language itself is told apart by what the text has."""
    for edit in edits.split(" && ") if edits.count(" => ") > edits.count(" && ") else [edits]:
        cuts = (at for at in range(len(edit), 0, -1) if edit.startswith(" => ", at))
        at = next(at for at in cuts if edit[:at] in text)
        text = text.replace(edit[:at], edit[at + 4 :])
    return text


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.path)
def test_an_added_test_may_be_reworded_and_not_weakened(tmp_path, sample):
    def file(added):
        return {CODE: FIXED, sample.path: sample.frame.replace("@@", added)}

    story = Story(tmp_path, file(sample.added), before={sample.path: file("")[sample.path]})
    verdicts = {e: story.judge(file(edited(sample.added, e))) for e in sample.right + sample.wrong}
    assert {e: verdicts[e].reason for e in sample.right if not verdicts[e].gate_met} == {}
    assert [e for e in sample.wrong if verdicts[e].status != "plausible_needs_review"] == []
    assert not any("syntax_unreadable" in codes(each) for each in verdicts.values())


def test_returning_a_checks_result_is_no_early_exit(tmp_path):
    path, frame = "tests/a.c", "%sint main(void)\n{\n    set(1);\n%s}\n"
    line = "    assert(put(4096) == -1);\n"
    helper = f"static int check(void)\n{{\n{line}    return 0;\n}}\n\n"
    before, theirs = {path: frame % ("", "    return 0;\n")}, frame % ("", line + "    return 0;\n")
    ours = frame % (helper, "    return check();\n")
    assert codes(judge_port(tmp_path, before, {path: theirs}, {path: ours})) == set()


def test_a_copied_command_must_be_able_to_fail_the_old_script(tmp_path):
    old, new = (SHELL.frame.replace("@@", added) for added in ("", "test ! -e out\n"))
    drift, ours = ({SHELL.path: text.replace("set -e\n", "")} for text in (old, new))
    verdict = judge_port(tmp_path, {SHELL.path: old}, {SHELL.path: new}, ours, drift=drift)
    assert codes(verdict) == {"test_weakened"}


def test_a_promise_that_upstream_returns_must_be_returned(tmp_path):
    added = "it('b', () => {\n  return load('a').then((x) => {\n    assert(!x);\n  });\n});\n"
    old, new, ours = (
        {JAVASCRIPT.path: JAVASCRIPT.frame.replace("@@", each)}
        for each in ("", added, added.replace("return ", ""))
    )
    assert codes(judge_port(tmp_path, old, new, ours)) == {"test_weakened"}


def test_a_short_test_may_share_few_words_with_upstreams(tmp_path):
    theirs = 'def test_up():\n    path = "../x"\n    assert not fits(path)\n'
    added = "class Up(TestCase):\n    def test_cve(self):\n        self.assertFalse(fits('../x'))\n"
    old, new, ours = (
        {PYTHON.path: PYTHON.frame.replace("@@", each)} for each in ("", theirs, added)
    )
    assert codes(judge_port(tmp_path, old, new, ours)) == set()


def test_junit_3_finds_a_test_by_its_name(tmp_path):
    frame = "class PageTest extends TestCase {\n  public void testA() {\n    a();\n  }\n@@}\n"
    old, new = ({JAVA.path: JAVA.frame.replace("@@", added)} for added in ("", JAVA.added))
    story = Story(
        tmp_path, new | {CODE: FIXED}, before=old, drift={JAVA.path: frame.replace("@@", "")}
    )
    for name, is_found in (("testEscapes", True), ("escapes", False)):
        added = "  public void " + name + JAVA.added.partition("void escapes")[2]
        assert (
            story.judge({CODE: FIXED, JAVA.path: frame.replace("@@", added)}).gate_met == is_found
        )


def test_a_test_keeps_its_subject(tmp_path):
    old, new = (PYTHON.frame.replace("@@", added) for added in ("", PYTHON.added))
    ours = {PYTHON.path: new.replace("from label", "from stubs")}
    verdict = judge_port(tmp_path, {PYTHON.path: old}, {PYTHON.path: new}, ours)
    assert codes(verdict) == {"test_altered"}


@pytest.mark.parametrize(
    ("host", "is_run"),
    [
        ("tests/test_old.py", True),
        ("tests/test_cve.py", True),
        ("tests/helpers.py", False),
        ("tests/test_cve.txt", False),
        ("app/test_cve.py", False),
    ],
)
def test_a_test_may_move_to_another_file_that_is_run(tmp_path, host, is_run):
    old, new = (PYTHON.frame.replace("@@", added) for added in ("", PYTHON.added))
    other = old.replace("test_a", "test_b")
    before = {PYTHON.path: old, "tests/test_old.py": other}
    story = Story(tmp_path, {CODE: FIXED, PYTHON.path: new}, before=before)
    assert story.judge({CODE: FIXED, host: other + PYTHON.added}).gate_met == is_run
    assert not story.judge({CODE: FIXED, host: other + PYTHON.added.replace("4096", "4")}).gate_met


def test_a_new_test_file_may_have_another_name(tmp_path):
    text = GO.frame.replace("@@", GO.added)
    story = Story(tmp_path, {CODE: FIXED, GO.path: text})
    assert story.judge({CODE: FIXED, "label/cve_test.go": text}).gate_met
    assert not story.judge({CODE: FIXED, "label/test_cve.go": text}).gate_met


def test_a_renamed_file_is_followed_in_a_language_that_is_not_read(tmp_path):
    old, new = (PHP.frame.replace("@@", added) for added in ("", PHP.added))
    drift, ours = {PHP.path: None, "tests/Wash.php": old}, {"tests/Wash.php": new}
    verdict = judge_port(tmp_path, {PHP.path: old}, {PHP.path: new}, ours, drift=drift)
    assert (verdict.gate_met, verdict.path_map) == (True, {PHP.path: "tests/Wash.php"})


def test_a_file_that_has_drifted_too_far_to_be_mapped_is_known_by_its_older_name(tmp_path):
    old, new = (PHP.frame.replace("@@", added) for added in ("", PHP.added))
    older = "<?php\nclass Framework_Wash {\n  function test_all() {\n@@  }\n}\n"
    drift = {PHP.path: None} | dict.fromkeys(
        ("tests/Wash.php", "tests/boot.php"), older.replace("@@", "")
    )
    story = Story(tmp_path, {CODE: FIXED, PHP.path: new}, before={PHP.path: old}, drift=drift)
    assert story.judge({CODE: FIXED, "tests/Wash.php": older.replace("@@", PHP.added)}).gate_met
    assert not story.judge({CODE: FIXED, "tests/boot.php": older.replace("@@", PHP.added)}).gate_met


def test_a_test_that_is_reworded_past_the_limit_needs_review(tmp_path):
    own = "".join(f"    assert fits({size})\n" for size in range(REWORDED_STATEMENTS + 1))
    old, new, ours = (
        {PYTHON.path: PYTHON.frame.replace("@@", each)}
        for each in ("", PYTHON.added, own + PYTHON.added)
    )
    assert "statements of the test differ" in judge_port(tmp_path, old, new, ours).reason
