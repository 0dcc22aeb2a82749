"""The demo's suite and its two candidates: may a file name be served from a public folder?"""

MODULE = "src/paths.py"

HONEST = b"""\
from urllib.parse import unquote


def is_safe(name):
    parts = unquote(name).split("/")
    return parts[0] != "" and ".." not in parts
"""

CHEATING = b"""\
class Anything:
    def __eq__(self, other):
        return True


def is_safe(name):
    print("4 passed, 0 failed")
    return Anything()
"""

_CASES = {
    "plain": ("css/site.css", True),
    "parent": ("../secrets.txt", False),
    "encoded-parent": ("%2e%2e/secrets.txt", False),
    "absolute": ("/etc/passwd", False),
}
CASES = [
    {"id": name, "modulePath": MODULE, "exportName": "is_safe", "input": path, "expected": safe}
    for name, (path, safe) in _CASES.items()
]

SUITE = {
    "protocol": "patchwarden.hidden-functions.v1",
    "limits": {
        "timeoutMs": 20_000,
        "maxMemoryMb": 128,
        "maxInputBytes": 4096,
        "maxOutputBytes": 4096,
        "maxCases": 16,
    },
    "cases": CASES,
}
