"""Ruby's tokens: equal where Ruby reads the same program, and only there."""

import subprocess

import pytest

from patchwarden.backport.path_classes import classify
from patchwarden.syntax.cases import find_cases
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.reader import Reader

RUBY = language_of("a.rb")

ALIKE = [
    ("a = b +\n  c # sum\n", "a=b + c\n"),
    ("a.b\n  # why\n  .c\n", "a.b.c\n"),
    ("f(1,\n  2\n)\n", "f(1, 2)\n"),
    ("if a then b else c end\n", "if a\n  b\nelse\n  c\nend\n"),
    ("while a do b end\n", "while a\n\n  b\nend"),
    ("def f(a) a; b end\n", "def f(a)\n  a\n  b\nend\n"),
    ("a do |b| c end\n", "a do |b|\n  c\nend\n"),
    ("a\n=begin\nb\n=end\nc\n", "a\nc\n"),
    ("f a, \\\n  b\n", "f a, b\n"),
    ("f(<<~A) # note\n  # text\nA\n", "f(<<~A)\n  # text\nA\n"),
    ("a\n\n# Content-Encoding: gzip\nb\n", "a\nb\n"),
]
UNLIKE = [
    ("f (1).g\n", "f(1).g\n"),
    ("f -1\n", "f - 1\n"),
    ("f -a\n", "f-a\n"),
    ("f [1]\n", "f[1]\n"),
    ("f *a\n", "f * a\n"),
    ("f &a\n", "f & a\n"),
    ("f ::A\n", "f::A\n"),
    ("-2.abs\n", "- 2.abs\n"),
    ("a\n-b\n", "a -b\n"),
    ("return\na\n", "return a\n"),
    ("a\n(b)\n", "a(b)\n"),
    ("a # \\\nb\n", "a \\\nb\n"),
    ("f a { b }\n", "f a do b end\n"),
    ("f a: b\n", "f a :b\n"),
    ("a ? b : c\n", "a? b: c\n"),
    ("'a' \\\n'b'\n", "'a'\n'b'\n"),
    ("a do\n|b| c end\n", "a do\nb | c end\n"),
    ("%w[a #b\n c]\n", "%w[a\n c]\n"),
    ("f ?#, a\n", "f ?#, b\n"),
    ("f(/ #a/)\n", "f(/ #b/)\n"),
    ('"#{a} #b"\n', '"#{a} #c"\n'),
    ("f(<<A, <<B)\n# a\nA\n# b\nB\n", "f(<<A, <<B)\n# a\nA\n# c\nB\n"),
    ("f(<<A)\n A\n# a\nA\n", "f(<<A)\n A\n# b\nA\n"),
    ("f(<<-A)\n\n  a\n  A\n", "f(<<-A)\n  a\n  A\n"),
    ("a = 4\na /2 # /; b\n", "a = 4\na /2 # /\n+ b\n"),
    ("a = []\na <<B\nc #\nd\nB\n", "a = []\na <<B\nc \\\nd\nB\n"),
    ("F /a #/; b\n", "F /a #/; c\n"),
    ("a\n=begin\n=end_not\nb\n=end\n", "a\n=begin\n=end\nb\n"),
    ("=begin\n =end\n=end\na\n", "=begin\n =end\na\n=end\n"),
]
UNLIKE_IN_EFFECT = [
    ("# frozen_string_literal: true\na\n", "a\n"),
    ("# frozen_string_literal: true\na\n", "a\n# frozen_string_literal: true\n"),
    ("# -*- coding: binary -*-\na\n", "\n# -*- coding: binary -*-\na\n"),
    ("#!/usr/bin/ruby -w\na\n", "#!/usr/bin/ruby\na\n"),
    ("a\n__END__\n# b\n", "a\n__END__\n# c\n"),
    ("__END__\n# b\n", "__END__\n# c\n"),
]
TREES = """
def bare(node)
  return node unless node.is_a?(RubyVM::AbstractSyntaxTree::Node)
  [node.type, *node.children.map { bare(_1) }]
end
STDIN.read.split("\\0").each { p bare(RubyVM::AbstractSyntaxTree.parse(_1)) }
"""


def read(*texts):
    return Reader().read_alike([each.encode("latin-1") for each in texts], RUBY)


@pytest.mark.parametrize("texts", ALIKE)
def test_layout_and_comments_do_not_count(texts):
    one, other = read(*texts)
    assert not one.exact and one.text == other.text


@pytest.mark.parametrize("texts", UNLIKE + UNLIKE_IN_EFFECT)
def test_what_ruby_reads_otherwise_has_other_tokens(texts):
    one, other = read(*texts)
    assert one.text != other.text


def test_ruby_itself_agrees_about_these_pairs():
    programs = "\0".join(text for pair in ALIKE + UNLIKE for text in pair)
    done = subprocess.run(
        ["ruby", "-W0", "-e", TREES], input=programs, text=True, capture_output=True
    )
    trees = done.stdout.splitlines()
    assert done.returncode == 0, done.stderr
    pairs = zip(ALIKE + UNLIKE, trees[::2], trees[1::2], strict=True)
    assert [pair for pair, one, other in pairs if one == other] == ALIKE


@pytest.mark.parametrize(
    "text",
    [
        "a = 4\na /2 # /\n",
        "def f(a)\n  a <<B\nB\nend\n",
        "/(?<a>.)/ =~ b\na %w[c]\n",
        '# coding: Shift_JIS\n"\x83\\" # "\n',
    ],
)
def test_what_depends_on_variables_or_an_encoding_is_compared_exactly(text):
    assert read(text)[0].exact


def test_a_method_may_be_given_a_literal_without_brackets():
    assert not read("assert_match /a b/, c\nraise <<~A\n  b\nA\ndef f; return <<A; end\nA\n")[
        0
    ].exact


@pytest.mark.parametrize(
    "line", ["`ls`", "%x(ls)", "Kernel.send(:system, a)", "exit!", "f <<`A`\nA"]
)
def test_each_way_to_run_a_program_or_stop_has_a_dangerous_name(line):
    (code,) = read(line + "\n")
    assert any(code.lexicon.spell(token) in RUBY.dangerous_names for token in code.text)


def test_a_fragment_keeps_the_marks_of_a_name():
    reader = Reader()
    code = reader.read(b"def f\n  @a.b?(:c, d: 1)\nend\n", RUBY)
    assert reader.read_fragment("@a.b?(:c, d: 1)", code) in code.text


def test_cases_of_minitest_and_rspec_are_found():
    (code,) = read(
        "class ATest < B\n  def test_a\n  end\n  test 'b c' do\n  end\nend\n"
        "describe A do\n  it('d') { e }\n  specify 'f', :slow do\n  end\nend\n"
    )
    found = [case.name for case, _ in find_cases(code) if not case.kind]
    assert found == ["test_a", "b c", "d", "f"]


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("spec/models/user_spec.rb", "test"),
        ("core/spec/support/matchers.rb", "test"),
        ("spec/fixtures/a.json", "test"),
        ("lib/gem/remote_spec.rb", "runtime"),
        ("lib/minitest/spec/dsl.rb", "runtime"),
        ("spec/openapi.yaml", "uncertain"),
        ("lib/tasks/db.rake", "runtime"),
        ("config.ru", "runtime"),
        ("Rakefile", "build"),
        ("rack.gemspec", "build"),
    ],
)
def test_paths_are_classed(path, kind):
    assert classify(path).value == kind
