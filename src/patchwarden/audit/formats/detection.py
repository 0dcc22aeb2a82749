"""Telling a layer from a Debian package from a quilt series."""

import os
from collections.abc import Sequence

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.quilt import plan_debian, plan_quilt
from patchwarden.audit.formats.yocto.layer import plan_layer
from patchwarden.audit.formats.yocto.patches import Environment
from patchwarden.audit.formats.yocto.recipe_cache import Readings
from patchwarden.audit.plan import Plan
from patchwarden.errors import InputError

_RECIPES = (".bb", ".bbappend")
_DEBIAN = ("changelog", "control", "source/format", "patches/series")


def plan_folder(
    folder: AuditedFolder, environments: Sequence[Environment] = (), known: Readings | None = None
) -> Plan:
    root = folder.root
    is_layer = folder.has(f"{root}/conf/layer.conf")
    if not is_layer and not environments:
        package = root.removesuffix("/debian/patches").removesuffix("/debian")
        is_package = any(folder.has(f"{package}/debian/{name}") for name in _DEBIAN)
        if is_package and os.path.isdir(f"{package}/debian/patches"):
            return plan_debian(folder, package)
        for series_file in (f"{root}/series", f"{root}/patches/series"):
            if folder.has(series_file):
                return plan_quilt(folder, series_file)
        if is_package:
            return plan_debian(folder, package)
    if is_layer or any(path.endswith(_RECIPES) for path in folder.files):
        return plan_layer(folder, environments, known)
    raise InputError(
        f"{root} has no recipe (*.bb), debian/ folder or quilt series; name a Yocto layer, "
        "a recipe's folder, an unpacked Debian source package or a folder with a series file",
        code="nothing_to_audit",
    )
