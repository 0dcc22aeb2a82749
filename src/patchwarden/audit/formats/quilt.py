"""A folder with a quilt series."""

import os
import re

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import Fit, PackageFormat
from patchwarden.audit.formats.series_file import listed_patches, plan_series
from patchwarden.audit.plan import Plan, Series, SourceOnDisk

_NAMED_VERSION = re.compile(r"(.*?)[-_]v?(\d.*)")


class Quilt(PackageFormat):
    """The release is the source around the series, or else what a name such as `demo-1.2` says."""

    name = "quilt"
    description = "a folder with a quilt series file"

    @classmethod
    def fit(cls, folder: AuditedFolder) -> Fit:
        return Fit.LIKELY if folder.has(_series_file(folder)) else Fit.NONE

    def plan(self, folder: AuditedFolder) -> Plan:
        series_file = _series_file(folder)
        patches = os.path.dirname(series_file)
        top = os.path.dirname(patches) if os.path.basename(patches) == "patches" else patches
        name = os.path.basename(top)
        named = _NAMED_VERSION.fullmatch(name)
        series = Series(
            format=self.name,
            recipe=name,
            file=series_file,
            project=named[1] if named else name,
            steps=tuple(listed_patches(folder, series_file)),
            version=named[2] if named else None,
            source=SourceOnDisk(folder=top, patches=patches),
        )
        return plan_series(folder, series)


def _series_file(folder: AuditedFolder) -> str:
    at_top = f"{folder.root}/series"
    return at_top if folder.has(at_top) else f"{folder.root}/patches/series"
