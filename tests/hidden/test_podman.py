"""The drivers give the same verdicts under podman as under bubblewrap."""

from support.operator import case
from support.sandboxes import podman_storage

FILES = {
    "m.ts": "enum K { A, B }; export const f = (x: number) => x + K.B",
    "m.js": "exports.nan = () => NaN; exports.hog = () => Buffer.alloc(4e8, 1)[9]",
    "m.py": "import time\ndef f(x):\n    print('{}')\n    time.sleep(x)\n    return (x,)",
}
CASES = [
    case("m.ts", id="typescript", input=1, expected=2),
    case("m.js", "nan", "nan"),
    case("m.js", "hog", "memory", expected=1),
    case("m.py", id="python", input=0, expected=[0]),
    case("m.py", id="slow", input=20, expected=[20], timeoutMs=200),
]


def test_the_same_verdicts(operator, tmp_path, monkeypatch):
    bwrap = operator.evaluate(FILES, CASES)
    with podman_storage(tmp_path) as variables:
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        podman = operator.evaluate(FILES, CASES, provider="podman")
    outcomes = [each.outcome for each in podman.cases]
    assert outcomes == ["passed", "not_json", "memory_limit", "passed", "case_timeout"]
    assert (podman.cases, podman.enforcement.provider) == (bwrap.cases, "podman")
