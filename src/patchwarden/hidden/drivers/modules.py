"""Loads a candidate's Python module from exactly the declared file, inside the sandbox.

Imports look in the standard library, then among the adapters, then in the candidate, then in the
image's packages. The candidate's code is always compiled from source: committed bytecode could
differ from it.
"""

import os
import sys
from importlib import machinery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

UNTRACEABLE = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork")
"""Audit events after which another process may run the candidate's code."""


class SourceOnly(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> "Any":
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class Adapters:
    """Finds the operator's files before any folder is searched, however `sys.path` is changed."""

    def __init__(self, folder: str) -> None:
        self.files: dict[str, str] = {}
        for file in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            if file.endswith(".py"):
                name = file.removesuffix(".py").replace(".", "_")
                while name in sys.stdlib_module_names or name in sys.modules or name in self.files:
                    name += "_"
                self.files[name] = os.path.join(folder, file)
        self.names = {file: name for name, file in self.files.items()}
        self.loaded: dict[str, Any] = {}

    def find_spec(self, name: str, *_: object) -> "machinery.ModuleSpec | None":
        if name not in self.files:
            return None
        loader: Any = self
        spec = machinery.ModuleSpec(name, loader, origin=self.files[name])
        spec.has_location = True
        return spec

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: "Any") -> None:
        name = module.__name__
        SourceOnly(name, self.files[name]).exec_module(module)
        self.loaded.setdefault(name, module)

    def load(self, file: str) -> "Any":
        """What was run from that file, whatever `sys.modules` holds by now."""
        name = self.names[file]
        if name not in self.loaded:
            sys.modules.pop(name, None)
            __import__(name)
        return self.loaded[name]


class Reach:
    """Hears whether the process turns to the candidate's tree, or only to the image's packages."""

    def __init__(self, root: str, packages: str) -> None:
        self.root, self.packages = root + "/", packages + "/"
        self.tree = self.image = False

    def hear(self, event: str, arguments: "tuple[Any, ...]") -> None:
        if self.tree:
            return
        if event in UNTRACEABLE or (event == "import" and arguments[0] == "_cffi_backend"):
            self.tree = True
        elif event in ("open", "import", "ctypes.dlopen"):
            file = arguments[1 if event == "import" else 0]
            if isinstance(file, (str, bytes, os.PathLike)):
                file = os.path.abspath(os.fsdecode(file))
                self.tree = file.startswith(self.root) and os.path.isfile(file)
                self.image = self.image or file.startswith(self.packages)


class Loader:
    def __init__(self, root: str, paths: "list[str]", adapters_folder: str) -> None:
        self.root = root
        self.reach: Reach | None = None
        self.files = {path: self.locate(path) for path in dict.fromkeys(paths)}
        self.adapters = Adapters(adapters_folder)
        self.first_own_entry = len(sys.path)
        sys.path_hooks.insert(0, self.finder)
        if self.adapters.files:
            sys.meta_path.insert(0, self.adapters)

    def watch(self, packages: str) -> None:
        """From now on, note what the adapters reach. Only an image with packages can mislead."""
        if self.adapters.files and os.path.isdir(packages):
            self.reach = Reach(self.root, packages)
            sys.addaudithook(self.reach.hear)

    def fault(self, path: str, error: "BaseException | None") -> "str | None":
        """Why what an adapter returned or raised is no answer of the candidate's."""
        if path not in self.adapters.names:
            return None
        if error is not None and self.is_from_import(error):
            return "import_failed"
        return "missing_module" if self.reach and self.reach.image and not self.reach.tree else None

    def is_from_import(self, error: BaseException) -> bool:
        """Whether it came out of an import that an adapter made, and not out of a call."""
        step = error.__traceback__
        while step:
            place, step = step.tb_frame.f_code.co_filename, step.tb_next
            if place not in self.adapters.names:
                continue
            if step is None:
                return isinstance(error, ImportError)
            code = step.tb_frame.f_code  # Python may leave its own importer's frames out
            is_body = code.co_name == "<module>" and code.co_filename.startswith("/")
            is_importer = code.co_filename.startswith("<frozen importlib._bootstrap")
            if is_body or is_importer or code.co_filename.endswith("/importlib/__init__.py"):
                return True
        return False

    def locate(self, path: str) -> "str | None":
        """A regular file in the snapshot. A link may not lead out of it."""
        file = os.path.join(self.root, path)
        try:
            inside = os.path.realpath(file, strict=True).startswith(self.root + "/")
        except (OSError, RecursionError):
            return None
        return file if inside and os.path.isfile(file) else None

    def finder(self, folder: str) -> machinery.FileFinder:
        if not (folder + "/").startswith(self.root + "/") or not os.path.isdir(folder):
            raise ImportError(folder)
        extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        return machinery.FileFinder(folder, (SourceOnly, [".py"]), extensions)

    def load(self, path: str) -> "Any":
        """The module, after its packages; None if there is no such file."""
        if path in self.adapters.names:
            self.search([os.path.join(self.root, "src"), self.root])
            return self.adapters.load(path)
        file = self.files[path]
        if file is None:
            return None
        base, search = self.layout(path.split("/")[:-1])
        self.search(search)
        steps = os.path.relpath(file, base).split("/")
        if len(steps) > 1 and steps[-1] == "__init__.py":
            steps.pop()
        module, name, place = None, "", base
        for step in steps:
            place = os.path.join(place, step)
            child = (step.removesuffix(".py") if place == file else step).replace(".", "_")
            name = self.free_name(f"{name}.{child}" if name else child, place)
            parent, known = module, name in sys.modules
            module = sys.modules[name] if known else execute(name, place)
            if parent is not None and not known:
                setattr(parent, name.rpartition(".")[2], module)
        return module

    def search(self, folders: "list[str]") -> None:
        fresh = [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
        sys.path[self.first_own_entry : self.first_own_entry] = fresh

    def free_name(self, name: str, place: str) -> str:
        """The name for the module at `place`: its own, unless that means some other module."""
        if name in sys.stdlib_module_names and not is_package(place):
            name += "_"
        while name in self.adapters.files or (
            name in sys.modules and not comes_from(sys.modules[name], place)
        ):
            name += "_"
        return name

    def layout(self, folders: "list[str]") -> "tuple[str, list[str]]":
        """The folder that the module's dotted name starts from, and those to import from."""
        above = [os.path.join(self.root, *folders[:depth]) for depth in range(len(folders) + 1)]
        packages = [depth for depth in range(1, len(above)) if is_package(above[depth])]
        outermost = packages[0] if packages else len(folders)
        sources = [above[depth] for depth in range(1, outermost) if folders[depth - 1] == "src"]
        beside = above[outermost - 1] if packages else above[-1]
        base = sources[-1] if sources else beside if packages else self.root
        return base, [base, beside, os.path.join(self.root, "src"), self.root]


def is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def comes_from(module: "Any", place: str) -> bool:
    return getattr(module, "__file__", None) == place or place in getattr(module, "__path__", ())


def execute(name: str, place: str) -> "Any":
    is_folder = os.path.isdir(place)
    file = os.path.join(place, "__init__.py") if is_folder else place
    loader = SourceOnly(name, file) if os.path.isfile(file) else None
    module = type(sys)(name)
    module.__spec__ = spec = machinery.ModuleSpec(name, loader, is_package=is_folder)
    module.__package__ = spec.parent
    if is_folder:
        module.__path__ = spec.submodule_search_locations = [place]
    sys.modules[name] = module
    if loader:
        module.__loader__, module.__file__ = loader, file
        spec.origin, spec.has_location = file, True
        try:
            loader.exec_module(module)
        except BaseException:
            sys.modules.pop(name, None)
            raise
    return sys.modules.get(name, module)  # a module may put another object in its place
