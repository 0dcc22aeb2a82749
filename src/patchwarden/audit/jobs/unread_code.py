"""What a waiver is bound to when a patch's source could not be had."""

from functools import cached_property

from patchwarden.audit.formats.patch_file import file_names
from patchwarden.audit.plan import ListedPatch, Series
from patchwarden.waivers.binding import digest_of


class UnreadCode:
    def __init__(self, series: Series) -> None:
        self._series = series

    def digest(self, patch: ListedPatch) -> str:
        """Of the release, and of every patch that may touch a file that this one does."""
        own = self._names[patch.path]
        near = [
            (step.sha256, step.strip, step.directory, step.reverse)
            for step in self._series.steps
            if own & self._names[step.path]
        ]
        return digest_of(self._series.version, self._series.revision, near)

    @cached_property
    def _names(self) -> dict[str, set[bytes]]:
        return {step.path: file_names(step) for step in self._series.steps}
