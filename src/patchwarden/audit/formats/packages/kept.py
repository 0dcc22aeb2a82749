"""Packages as they were read, used again while the folder gives the same answers for them."""

import os
from collections.abc import Callable
from dataclasses import replace as with_fields

from msgspec import Struct
from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.packages.package import Package
from patchwarden.audit.plan import ListedPatch


class KeptPackage(Struct, frozen=True):
    """`package` lacks its patches' content, which is in the folder."""

    answers: dict[str, str]
    package: Package


def read_once(
    kept: dict[str, KeptPackage], folder: AuditedFolder, path: str, read: Callable[[], Package]
) -> Package:
    """Take a package from `kept`, or read it and put it there."""

    def content(step: ListedPatch) -> bytes:
        return folder.patch(os.path.normpath(os.path.join(folder.root, step.path)))

    if path in kept and folder.still_gives(kept[path].answers):
        return _with_data(kept[path].package, content)
    folder.asked.clear()
    package = read()
    answers = {question: folder.answer(question) for question in list(folder.asked)}
    kept[path] = KeptPackage(answers, _with_data(package, lambda _: b""))
    return package


def _with_data(package: Package, data: Callable[[ListedPatch], bytes]) -> Package:
    def changed(step: ListedPatch) -> ListedPatch:
        return step if step.data is None else replace(step, data=data(step))

    series = [replace(each, steps=tuple(map(changed, each.steps))) for each in package.series]
    return with_fields(package, series=series)
