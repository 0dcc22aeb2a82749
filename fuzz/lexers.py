"""Fuzz the lexers, the scope finders and the comparison, in every language.

python fuzz/lexers.py CORPUS_DIR -max_total_time=600

An input is a byte that picks the language, then up to four versions of a file with NULs between.
"""

import os
import sys
from pathlib import Path

import atheris

os.environ.setdefault("PATCHWARDEN_NATIVE", "0")  # compiled code gives no coverage to steer by

with atheris.instrument_imports(include=["patchwarden.syntax", "patchwarden.backport.compare"]):
    from patchwarden.backport.compare.expected import Versions
    from patchwarden.backport.compare.outcomes import compare
    from patchwarden.backport.compare.presence import places_in, presence
    from patchwarden.syntax.languages import BY_NAME, LANGUAGES
    from patchwarden.syntax.names import declared_in, without_comments
    from patchwarden.syntax.reader import Reader, shared_reader

CHECK = b"if (n > 8) { return 0; }\n"
SEEDS = {
    BY_NAME["c"]: (
        b'#include <a.h>\n#define F(x) \\\n x\nstruct A { int f(int n) {\n/* c */ g(R"x(a)x");\n'
        b"#if 0\n{\n#else\n%s%s#endif\nh('\\''); // d\n}\n};\nint t[] = {{1, 2}, {3}};\n",
        CHECK,
    ),
    BY_NAME["python"]: (
        b"# coding: utf-8\nimport a\nclass A:\n @d\n def f(n):\n  g(f'{n!r:{w}}',\n'''a\n''')\n"
        b"%s%s  return \\\n 1  # c\n",
        b"  if n > 8:\n   raise E\n",
    ),
    BY_NAME["javascript"]: (
        b"const f = n => {\ng(/a/, `${n}`) // c\n%s%sreturn\n<a> b</a>}",
        CHECK,
    ),
    BY_NAME["typescript"]: (b"class A<T> { f(n: T) { // @ts-ignore\ng(n!)\n%s%s}}", CHECK),
    BY_NAME["tsx"]: (b"function f(n: T) {\n%s%sreturn <a b='c'> {n} </a>;}", CHECK),
    BY_NAME["go"]: (b'package a\n// int c;\nimport "C"\nfunc (a *A) f() {\ng(`a`)\n%s%s}\n', CHECK),
    BY_NAME["rust"]: (b'use a::b;\nimpl<\'a> A { fn f() { /* /* */ */ m!(r#"a"#);\n%s%s}}', CHECK),
    BY_NAME["java"]: (b'class A { int f(int n) { // \\u000a\ng("""\na""");\n%s%s}}', CHECK),
    BY_NAME["ruby"]: (
        b"# coding: utf-8\nclass A\ndef f(n)\ng <<~E, %%w[a] do |b|\n#{n}\nE\nend\n%s%send end\n",
        b"return if n > 8\n",
    ),
    BY_NAME["php"]: (
        b'<a><?php function f($n) { if ($n): // c ?>b<?= "{$n}" ?><?php endif;\n%s%s}',
        b"if ($n > 8) return;\n",
    ),
    BY_NAME["shell"]: (
        b'#!/bin/sh\nf() {\ncat <<E | g "$(a)" \\\n b # c\n$a\nE\n%s%sx=`a`\n}\n',
        b"[ $n -gt 8 ] && return 1\n",
    ),
    BY_NAME["unknown"]: (b"all: a\n\tb\nsub f {\n%s%s}\n", CHECK),
}


def seed(corpus: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for language, (text, check) in SEEDS.items():
        old, new = text % (b"", b""), text % (check, b"")
        other = check.replace(b"8", b"9")
        drifted = [text % (b"", other), text % (check, other)]
        stories = ([new], [old, new], [old, new, *drifted], [new, old, *drifted[::-1]])
        for number, story in enumerate(stories):
            data = bytes([LANGUAGES.index(language)]) + b"\0".join(story)
            (corpus / f"{language}-{number}").write_bytes(data)


def check(data: bytes) -> None:
    language = LANGUAGES[sum(data[:1]) % len(LANGUAGES)]
    texts = (data[1:].split(b"\0", 3) * 4)[:4]
    without_comments(texts[0])
    codes = shared_reader().read_alike(texts, language)
    fresh = Reader().read(texts[3], language, exact=codes[3].exact)
    assert fresh.lexicon.show(fresh.text) == codes[3].lexicon.show(codes[3].text)
    assert fresh.scopes == codes[3].scopes, "what the reader remembers changes no result"
    for text, code in zip(texts, codes, strict=True):
        assert "".join(code.units) == code.text
        assert all(0 <= scope.start < scope.end <= len(code.text) for scope in code.scopes)
        assert not code.exact or "".join(map(code.lexicon.spell, code.text)) == text.decode("l1")
    declared_in(fresh, 0, len(fresh.text))
    parent, fixed, baseline, candidate = codes
    presence(places_in(parent, fixed, baseline))
    outcomes = compare(Versions(*codes)).outcomes
    is_accepted = all(each.code in ("same", "already_present") for each in outcomes)
    if baseline.text == parent.text:
        assert is_accepted == (candidate.text == fixed.text)
    for each in outcomes:
        for span, old, new in ((each.upstream, parent, fixed), (each.ours, baseline, candidate)):
            assert not span or 0 <= span.a0 <= span.a1 <= len(old.text)
            assert not span or 0 <= span.b0 <= span.b1 <= len(new.text)


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
    atheris.Setup([*sys.argv, "-timeout=10"], check)
    atheris.Fuzz()
