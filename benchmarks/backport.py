"""Growth of one backport's time and memory at ten times the size.

python benchmarks/backport.py [WORD]      # only the rows whose name has WORD
"""

import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.comparing import verdict
from support.programs import DIALECTS, source
from support.repos import Repo

from patchwarden.gate import CheckRequest, check
from patchwarden.gc_settings import collect_seldom

TARGET = "about 10, or less"
ROUNDS = 3
CHECK = ("if", "size", [("leave", "", 99)])


def steps(count, name="step"):
    return [("call", f"{name}{number}", number) for number in range(count)]


def judging(suffix, *programs):
    return partial(verdict, suffix, *(source(suffix, each) for each in programs))


def long_file(suffix, count):
    """One hunk, in the middle of a file whose every tenth function has drifted."""

    def program(is_fixed, is_ours):
        return {
            f"f{n}": steps(5, f"s{n}_")
            + [CHECK] * (is_fixed and n == count // 2 + 1)
            + steps(1 + (is_ours and n % 10 == 0))
            for n in range(count)
        }

    return judging(suffix, *(program(fixed, ours) for ours in (0, 1) for fixed in (0, 1)))


def many_hunks(count, our_check=CHECK, our_name="f"):
    """One in every function."""

    def program(added, name, more):
        return {f"{name}{n}": steps(3, f"s{n}_") + added + steps(2 + more) for n in range(count)}

    theirs = (program(added, "f", 0) for added in ([], [CHECK]))
    return judging("c", *theirs, *(program(added, our_name, 1) for added in ([], [our_check])))


def one_function(count, ours="step", theirs="step", is_alike=False):
    def program(name, added, tail):
        body = steps(1) * count if is_alike else steps(count, name)
        return {"f": [each for step in body for each in (step, *added)] + steps(tail, "tail")}

    versions = ((theirs, [], 0), (theirs, [CHECK], 0), (ours, [], 1), (ours, [CHECK], 1))
    return judging("c", *(program(*each) for each in versions))


def one_text(suffix, head, piece, tail, count):
    """A file that is one thing many times, with a change at each end."""
    texts = (
        f"{ours}{head}{piece * count}{tail}{fixed}"
        for ours in ("", "a();\n")
        for fixed in ("", "\nz();\n")
    )
    return partial(verdict, suffix, *texts)


def many_files(folder, count):
    """The fix calls a function that the baseline lacks, so every header is searched."""
    repo = Repo(tempfile.mkdtemp(dir=folder))
    files = {f"d{n // 100}/h{n}.h": f"int f{n}(void);\n" * 20 for n in range(count)}
    old, new = (f"int f(int n) {{ a(); {call} b(); }}\n" for call in ("", "newer(n);"))
    baseline = repo.commit(files | {"f.c": old})
    repo.commit({"z.h": "int newer(int);\n"})
    reference = repo.commit({"f.c": new})
    request = CheckRequest(
        repo=str(repo.path),
        baseline=baseline,
        candidate=repo.commit({"f.c": new}, on=baseline),
        reference_commits=(reference,),
        no_build=True,
    )
    repo.git("repack", "-adq")
    return partial(check, request)


def rows(folder):
    for suffix in DIALECTS:
        yield (
            f"file length, {suffix}",
            partial(long_file, suffix),
            100 if suffix in ("c", "cpp", "py") else 30,
        )
    yield "hunks", many_hunks, 200
    yield "hunks, all altered", partial(many_hunks, our_check=("if", "n", CHECK[2])), 200
    yield "hunks, every function renamed", partial(many_hunks, our_name="g"), 200
    yield "hunks in one function", one_function, 200
    yield "hunks in one rewritten function", partial(one_function, ours="other"), 200
    yield "hunks among equal statements", partial(one_function, is_alike=True), 200
    yield "files in the repository", partial(many_files, folder), 500
    yield "one table", partial(one_text, "c", "int t[] = {", "1, 2, 3,\n", "};"), 2000
    yield "open braces", partial(one_text, "c", "", "struct a {", ""), 1000
    yield "open conditions", partial(one_text, "c", "", "#if A\n", ""), 1000
    yield "one long chain, js", partial(one_text, "js", "a", " + b", ";"), 1000
    yield "syntax errors, js", partial(one_text, "js", "", "a ( { ] <", ""), 500
    yield "comments, js", partial(one_text, "js", "a()\n", "// b\n", ""), 500
    yield "pipes, sh", partial(one_text, "sh", "a", " | b", "\n"), 90
    yield "here-documents, sh", partial(one_text, "sh", "", "a <<E\n$b\nE\n", ""), 300
    yield "open raw strings, rs", partial(one_text, "rs", "", 'r#"a ', ""), 500


def afresh(work):
    """A new thread has a new reader, which remembers nothing."""
    with ThreadPoolExecutor(1) as pool:
        start = time.process_time()
        pool.submit(work).result()
        return time.process_time() - start


def peak_memory(work):
    tracemalloc.start()
    afresh(work)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def seconds(small, large):
    """Ten small runs take as long as one large, so both meet the same noise. Best of ROUNDS."""
    rounds = [(sum(afresh(small) for _ in range(10)) / 10, afresh(large)) for _ in range(ROUNDS)]
    return tuple(map(min, zip(*rounds, strict=True)))


def main():
    collect_seldom()  # as the command does
    print(f"CPU time and Python's peak memory at ten times the size (target: {TARGET})")
    with tempfile.TemporaryDirectory() as folder:
        for name, prepare, size in rows(folder):
            if all(word in name for word in sys.argv[1:]):
                small, large = prepare(size), prepare(10 * size)
                short, long = seconds(small, large)
                memory = peak_memory(large) / peak_memory(small)
                ratios = f"time x{long / short:<6.1f} memory x{memory:<6.1f}"
                print(f"{name:34} {ratios} ({long:.2f} s)", flush=True)


if __name__ == "__main__":
    main()
