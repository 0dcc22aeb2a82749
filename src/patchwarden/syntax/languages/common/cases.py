"""Parts of the patterns with which a language says how its test cases are declared."""

import re
from posixpath import basename, splitext

TITLE = r"""(?P<title>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`\n]*+`)"""


def patterns(*sources: str) -> tuple[re.Pattern[str], ...]:
    """Compile patterns in which a space stands for any white space, or none."""
    return tuple(re.compile(source.replace(" ", r"\s*+"), re.M) for source in sources)


def stem(path: str) -> str:
    return splitext(basename(path))[0]
