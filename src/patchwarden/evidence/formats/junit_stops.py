"""Whether a JUnit report shows that its run went on after its last failure.

The format has no plan, so only a later test that passed can show it. Some writers differ.
"""

from patchwarden.evidence.results import FAIL, LEAVE_IT_OUT, PASS, SKIP, Recorder, Result, shorten


class EarlyStop:
    """Takes what one report lists, in its order."""

    def __init__(self) -> None:
        self._failure: str | None = None
        self._is_same_suite = self._skipped_since = False
        self._is_go = self._is_jest = self._is_node = False
        self._lists_unrun = False
        """GoogleTest and Surefire list as skipped the tests that they did not come to."""

    def see_element(self, tag: str, attributes: dict[str, str]) -> None:
        name = attributes.get("name")
        if tag == "testsuites":
            self._is_jest, self._lists_unrun = name == "jest tests", name == "AllTests"
        elif tag == "testsuite":
            self._is_same_suite = False
            self._lists_unrun |= "surefire" in attributes.get("xsi:noNamespaceSchemaLocation", "")
        elif tag == "property":
            self._is_go |= name == "go.version"

    def see_comment(self, text: str) -> None:
        """Node has no way to stop at a failure but to cancel the rest, which it counts."""
        self._is_node |= text.startswith(" cancelled ")

    def see_result(self, name: str, result: Result) -> None:
        """gotestsum lists a package's failures first, and Jest stops only after a whole file."""
        if result == FAIL:
            self._failure, self._is_same_suite, self._skipped_since = shorten(name), True, False
        elif result == SKIP:
            self._skipped_since = True
        elif result == PASS and not self._is_go and not (self._is_jest and self._is_same_suite):
            self._failure = None

    def report(self, recorder: Recorder) -> None:
        if not self._failure or self._is_node or (self._lists_unrun and not self._skipped_since):
            return
        printed = "go test -json" if self._is_go else "pytest -v or ctest"
        recorder.may_have_stopped(self._failure, f"give what {printed} prints, or {LEAVE_IT_OUT}")
