"""`check` on very large inputs: its exit code, and its CPU time and memory with git's.

python benchmarks/large.py [WORD]      # only the inputs whose name has WORD

Writing the repository of 80,000 files takes about a minute.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_SECONDS, MOST_MIB = 30, 1_500
PATCHWARDEN = Path(sys.executable).with_name("patchwarden")
GUARD = "if (size > 64) return 0;"


def c_function(number, guard=""):
    return (
        f"int handler_{number}(struct device *device, const char *input, size_t size)\n{{\n"
        f"\tlock(device, {number % 311});\n\t{guard}\n\tmemcpy(device->buffer, input, size);\n"
        f"\treturn submit(device, {number % 977});\n}}\n\n"
    )


def c_file(number, count=28):
    return "".join(c_function(number * count + each) for each in range(count))


def missing_helper(count=80_000):
    """The fix calls a helper that upstream added, among changes to a third of the files."""

    def path(number):
        return f"drivers/{number % 37}/{number // 37 % 90}/file{number}.c"

    def main(guard):
        return [("core.c", c_function(0, guard))]

    yield "baseline", None, ((path(number), c_file(number)) for number in range(count))
    yield "baseline", None, main("")
    yield "upstream", "baseline", [("helper.h", "int size_fits(size_t size);\n")]
    for number in range(0, count, 3):
        changed = number * 7_919 % count
        yield "upstream", None, [(path(changed), c_file(changed) + f"int added_{number};\n")]
    yield "upstream", None, main("if (!size_fits(size)) return 0;")
    yield "candidate", "baseline", main("if (!size_fits(size)) return 0;")


def one_file(path, text, theirs=GUARD, ours=GUARD):
    yield "baseline", None, [(path, text(""))]
    yield "upstream", "baseline", [(path, text(theirs))]
    yield "candidate", "baseline", [(path, text(ours) + "\n")]


def minified(guard, count=60_000):
    bodies = (guard * (n == count // 2) + f"return t[size]*{n % 89}+'{n}'" for n in range(count))
    return "".join(f"function m{n}(t,size){{{body}}}" for n, body in enumerate(bodies))


def minified_again():
    """Upstream's minifier chose other names."""
    path = "app.min.js"
    yield "baseline", None, [(path, minified(""))]
    yield "upstream", "baseline", [(path, minified(GUARD).replace("size", "e"))]
    yield "candidate", "baseline", [(path, minified(GUARD))]


def amalgamation(guard, count=50_000):
    return "".join(c_function(n, guard * (n == count // 2)) for n in range(count))


def vendored(count=500):
    """The fix brings a whole library."""
    library = [(f"vendor/{n // 40}/file{n}.c", c_file(n + 1)) for n in range(count)]
    yield "baseline", None, [("core.c", c_function(0))]
    fix = [("core.c", c_function(0, GUARD)), *library]
    yield "upstream", "baseline", [("later.c", c_file(count + 1))]
    yield "upstream", None, fix
    yield "candidate", "baseline", fix


INPUTS = {
    "missing helper among 80,000 files": (missing_helper(), {1}),
    "3 MB minified file, altered": (
        one_file("app.min.js", minified, ours=GUARD.replace(">", ">=")),
        {1, 3, 4},
    ),
    "3 MB minified file, renamed": (minified_again(), {1, 3, 4}),
    "8 MB amalgamation": (one_file("all.c", amalgamation), {0}),
    "14,000 vendored functions": (vendored(), {0}),
}
"""Each input's commits, as branch, starting point and files; and the exit codes that are right."""


def write_repository(folder, commits):
    subprocess.run(["git", "init", "-q", "--bare", folder], check=True)
    command = ["git", "-C", folder, "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as git:
        for time, (branch, start, files) in enumerate(commits):
            git.stdin.write(f"commit refs/heads/{branch}\n")
            git.stdin.write(f"committer B <b@example.org> {time} +0000\ndata 0\n")
            git.stdin.write(f"from refs/heads/{start}\n" if start else "")
            for path, text in files:
                git.stdin.write(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n")
    if git.returncode:
        sys.exit("git fast-import failed")


def measure(folder):
    """The exit code, the reason, CPU seconds and the largest process's MiB."""
    command = [PATCHWARDEN, "check", "--repo", folder, "--no-build", "--json"]
    command += ["--baseline", "baseline", "--candidate", "candidate", "--reference", "upstream"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        reason = json.load(process.stdout)["reason_code"]
        _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    return os.waitstatus_to_exitcode(status), reason, seconds, usage.ru_maxrss >> 10


def main():
    print(f"Target: a right exit code within {MOST_SECONDS} s of CPU and {MOST_MIB:,} MiB")
    has_missed = False
    for name, (commits, right) in INPUTS.items():
        if all(word in name for word in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as folder:
                write_repository(folder, commits)
                code, reason, seconds, memory = measure(folder)
            is_met = code in right and seconds <= MOST_SECONDS and memory <= MOST_MIB
            has_missed |= not is_met
            figures = f"exit {code} {reason:28} {seconds:5.1f} s {memory:5} MiB"
            print(f"{name:34} {figures}{'' if is_met else '  MISSED'}", flush=True)
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
