"""Adds to a file's record what only the candidate's whole tree can say about it."""

from msgspec import UNSET
from msgspec.structs import replace

from patchwarden.backport.gather import runtime_uses, spacing
from patchwarden.backport.manifest import FileCase, Manifest, Sources
from patchwarden.backport.path_classes import is_code
from patchwarden.backport.records import PathClass
from patchwarden.source.tree import Tree


def searched(manifest: Manifest, candidate: Tree, case: FileCase, sources: Sources) -> FileCase:
    """A test or document that runtime code uses loses its class, and is compared in full."""
    is_in_doubt = runtime_uses.is_in_doubt(manifest, case, sources)
    user = is_in_doubt and runtime_uses.user_of(candidate, case, sources)
    if user:
        kind = PathClass.RUNTIME if is_code(case.path) else PathClass.UNCERTAIN
        case = replace(case, path_class=kind, used_by=user)
    if case.path_class != PathClass.RUNTIME:
        return case
    return replace(case, quoted_spacing=spacing.quoted_respacing(candidate, case, sources) or UNSET)
