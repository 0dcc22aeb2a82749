"""Seeded patches made by real diff and git, with files that have drifted since."""

import subprocess

from patchwarden.source.objects import EXECUTABLE, FILE
from support.gnu_patch import write_files

NAMES = ["a.c", "lib/b.c", "lib/deep/c.h", "long-name.txt"]
NOISE = [
    b"\n",
    b" \n",
    b"# comment\n",
    b"+extra\n",
    b"-- \n",
    b"\\ No newline at end of file\n",
    b"--- a/a.c\n",
    b"--- /dev/null\n",
    b"+++ b/lib/b.c\n",
    b"+++ /dev/null\n",
    b"*** a/a.c\n",
    b"***************\n",
    b"Index: x/a.c\n",
    b"diff --git a/a.c b/new.c\n",
    b"diff --git a/a.c b/a.c\nold mode 100644\nnew mode 100755\n",
    b"diff --git a/a.c b/moved.c\nrename from a.c\nrename to moved.c\n",
    b"diff --git a/a.c b/twin.c\ncopy from a.c\ncopy to twin.c\n",
    b"new file mode 100755\n",
    b"deleted file mode 100644\n",
    b"index 0000000..e69de29\n",
    b"@@ -1 +1 @@\n-w0\n+w9\n",
    b"@@ -0,0 +1 @@\n+top\n",
    b"1a2\n> normal\n",
]


def text(random, count):
    """Few distinct lines, so that a hunk fits in several places."""
    words = [b"w%d\n" % number for number in range(random.choice([2, 4, 12]))]
    return [random.choice([*words, b"\n", b"\ttab\n"]) for _ in range(count)]


def edit(random, content, times):
    lines = content.splitlines(keepends=True)
    for _ in range(times):
        at = random.randint(0, len(lines))
        lines[at : at + random.randint(0, 2)] = text(random, random.randint(0, 3))
    content = b"".join(lines)
    return content.removesuffix(b"\n") if random.random() < 0.08 else content


def story(random, folder):
    """(files, patch, options): a true diff, and the drifted files to apply it to."""
    names = random.sample(NAMES, random.randint(1, 2))
    old = {name: edit(random, b"".join(text(random, random.randint(0, 40))), 0) for name in names}
    new = {name: edit(random, content, random.randint(1, 4)) for name, content in old.items()}
    if random.random() < 0.15:
        del new[names[0]]
    if random.random() < 0.15:
        new["made/new.c"] = b"".join(text(random, random.randint(0, 3)))
    if random.random() < 0.1 and names[0] in new:
        new["moved.c"] = new.pop(names[0])
    write_files(folder / "a", old)
    modes = [FILE] * 9 + [EXECUTABLE]
    write_files(folder / "b", {name: (random.choice(modes), data) for name, data in new.items()})
    context = random.choice([0, 1, 2, 3, 3, 3])
    command = random.choice(
        [
            ["diff", "-rN", f"-U{context}"],
            ["diff", "-rN", f"-C{context or 1}"],
            ["git", "diff", "--no-index", "--no-prefix", "--no-color", "-M", f"-U{context}"],
        ]
    )
    patch = subprocess.run([*command, "a", "b"], cwd=folder, capture_output=True).stdout
    reverse = random.random() < 0.2
    files = {
        name: edit(random, content, random.choice([0, 0, 1, 2, 4]))
        for name, content in (new if reverse else old).items()
    }
    options = {"max_fuzz": random.choice([0, 1, 2, 2, 3]), "remove_empty": random.random() < 0.2}
    return files, patch, {**options, "reverse": reverse}


def resaved(random, patch):
    """As mailers and editors leave it."""
    lines = patch.splitlines(keepends=True)
    return random.choice(
        [
            patch,
            patch.replace(b"\n", b"\r\n"),
            patch.replace(b"\n \n", b"\n\n").replace(b"\n \t", b"\n\t"),
            b"Subject: fix\n\n---\n a.c | 2 +-\n\n" + patch + b"-- \n2.39.5\n\n",
            b"".join(b"    " + line for line in lines if not line.startswith(b"\\")),
        ]
    )


def damaged(random, patch):
    """Edited by hand, carelessly or with intent."""
    lines = patch.splitlines(keepends=True) or [b"\n"]
    for _ in range(random.randint(1, 2)):
        at, other = random.randrange(len(lines)), random.randrange(len(lines))
        digit, replacement = (b"%d" % random.randrange(10) for _ in range(2))
        lines[at] = random.choice(
            [
                b"",
                lines[at] + lines[other],
                lines[at] + random.choice(NOISE),
                random.choice(NOISE) + lines[at],
                lines[at].replace(digit, replacement),
                lines[at].replace(b"\n", b"\r\n"),
                lines[at][1:],
                b" " + lines[at],
            ]
        )
    patch = b"".join(lines)
    return random.choice([patch, patch, patch + random.choice(NOISE), patch + patch, patch[:-1]])
