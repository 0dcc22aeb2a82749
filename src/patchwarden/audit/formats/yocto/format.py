"""A Yocto layer, a folder of layers, or one recipe's folder."""

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import Fit, FormatOptions, PackageFormat
from patchwarden.audit.formats.yocto.bitbake.environment import load_environment
from patchwarden.audit.formats.yocto.layer import plan_layer
from patchwarden.audit.formats.yocto.recipe_cache import RecipeCache
from patchwarden.audit.plan import Plan


class Yocto(PackageFormat):
    """Recipes are read as text. The tool's output is that of `bitbake -e RECIPE`."""

    name = "yocto"
    description = "a Yocto layer or a folder with a recipe (*.bb)"
    tool_option = "--bitbake-env"
    limitations = (
        "Recipes were read as text: other layers, local.conf and the distribution can add or "
        "remove patches. Give `bitbake -e` output with --bitbake-env to be sure.",
    )

    def __init__(self, options: FormatOptions) -> None:
        super().__init__(options)
        self._known = RecipeCache()

    @classmethod
    def fit(cls, folder: AuditedFolder) -> Fit:
        if folder.has(f"{folder.root}/conf/layer.conf"):
            return Fit.CERTAIN
        has_recipe = any(path.endswith((".bb", ".bbappend")) for path in folder.files)
        return Fit.POSSIBLE if has_recipe else Fit.NONE

    def plan(self, folder: AuditedFolder) -> Plan:
        environments = [load_environment(each) for each in self.options.tool_output]
        store = self.options.store
        key = store.key("recipes", folder.root, environments) if store else None
        kept = (store.get(key, RecipeCache) if store else None) or RecipeCache()
        self._known = kept.copy()
        plan = plan_layer(folder, environments, self._known)
        if store and self._known != kept:
            store.put(key, self._known)
        return plan

    def earlier_plan(self, before: AuditedFolder) -> Plan:
        return plan_layer(before, (), self._known)
