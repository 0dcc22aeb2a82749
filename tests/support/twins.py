"""Stories in which one exact backport is wrong on one old branch, and right on its twin.

A story opens with `=== code title`, and a file with `--- path`. A line's first character says
which trees have it:

    (space) all                 U upstream only
    +       after the fix       W the branch on which the fix is wrong
    -       before the fix      T its twin, on which the fix is right
    K       upstream and the twin

A file with no line in a tree is absent from it. The code `none` marks a story with no wrong branch.
"""

from pathlib import Path
from typing import NamedTuple

from support.stories import PROJECT, Story


class Twins(NamedTuple):
    code: str
    title: str
    files: dict[str, list[str]]

    def tree(self, marks):
        texts = {
            path: "".join(line[1:] + "\n" for line in lines if line[:1] in marks)
            for path, lines in self.files.items()
        }
        return {path: text if text.strip() else None for path, text in texts.items()}

    def story(self, folder, *, wrong, apart=False):
        """With the exact backport as its candidate."""
        own = " W" if wrong else " TK"
        before = dict.fromkeys(PROJECT) | self.tree(" UK-")
        story = Story(
            folder, self.tree(" UK+"), before=before, drift=self.tree(own + "-"), apart=apart
        )
        return story.port(self.tree(own + "+"))


def all_twins():
    found = []
    for file in sorted((Path(__file__).parents[1] / "context/stories").glob("*.txt")):
        for text in f"\n{file.read_text()}".split("\n=== ")[1:]:
            head, *files = text.rstrip("\n").split("\n--- ")
            code, title = head.split(" ", 1)
            lines = (each.split("\n") for each in files)
            found.append(Twins(f"context_{code}", title, {path: rest for path, *rest in lines}))
    return found
