"""From the address of a web page or an archive to the repository behind it, and back."""

import re
from urllib.parse import quote, unquote

_ADDRESS = re.compile(
    r"(https?|git|ssh|file)://([^/?#\s]*+)([\w.~+%/@=:,-]*+)(?:\?([^#\s]*+))?", re.I
)
_END_OF_REPOSITORY = re.compile(
    r"/(?:-|commits?|commitdiff|patch|diff|pulls?|merge[_-]requests|ci|\+|tree|blob|plain|log"
    r"|snapshot|archive|releases)(?:/(?!.*\.git\b)|$)"
)
_GITWEB_PROJECT = re.compile(r"(?:^|[;&])p=([\w.~+/-]++)")
_GITWEB_SCRIPT = re.compile(r"(?:/cgi-bin)?(?:/gitweb)?(?:/(?:gitweb|index)\.(?:cgi|pl))?/?$")
_FORGE = re.compile(r"github\.com|codeberg\.org|bitbucket\.org|gitee\.com|git\.sr\.ht")
_GITLAB = re.compile(r"gitlab\..*|salsa\.debian\.org|code\.videolan\.org|invent\.kde\.org")
_GITLAB_PAGE = re.compile(r"/(?:uploads|issues|wikis|tags|raw|repository)(?:/|$)")
_SERVED_ELSEWHERE = tuple(
    (re.compile(page), clone)
    for page, clone in (
        (r"(?:www\.|codeload\.)github\.com/", "https://github.com/"),
        (r"(?:patch-diff\.githubusercontent\.com/raw)/", "https://github.com/"),
        (
            r"(?:\w+\.)?git\.(?:savannah|sv)\.((?:non)?gnu)\.org/(?:cgit/|gitweb/|git/|r/)?",
            r"https://git.savannah.\1.org/git/",
        ),
        (r"git\.kernel\.org/(?:cgit/|(?=linux/))", "https://git.kernel.org/pub/scm/"),
        (r"(?:www\.)?sourceware\.org/(?:cgit/|git/)?", "https://sourceware.org/git/"),
        (r"gcc\.gnu\.org/cgit/", "https://gcc.gnu.org/git/"),
        (r"git\.musl-libc\.org/cgit/", "https://git.musl-libc.org/git/"),
        (r"(?:git\.)?w1\.fi/cgit/([^/.]+)$", r"https://w1.fi/\1.git"),
        (r"cgit\.freedesktop\.org/", "https://gitlab.freedesktop.org/"),
        (r"c?git\.ghostscript\.com/(?:cgi-bin/cgit\.cgi/)?", "https://git.ghostscript.com/"),
        (r"git\.(videolan|postgresql)\.org/(?:git/)?", r"https://git.\1.org/git/"),
        (r"git\.gnupg\.org/", "git://git.gnupg.org/"),
        (r"sourceforge\.net/p/", "https://git.code.sf.net/p/"),
    )
)
"""Sites whose pages and clones have different addresses."""
_GNOME_RELEASE = re.compile(r"(?:download|ftp)\.gnome\.org/(?:pub/\w+/)?sources/([\w.+-]+)")


def repository_of(address: str, *, is_git: bool = False) -> str | None:
    """The URL to clone for a repository, one of its pages or one of its forge's archives.

    None if the address shows no repository, as a home page does. `is_git`, or `git+` before the
    address, says that there is one. A password in the address is dropped.
    """
    text = address.strip()[:500].replace("%3B", ";").replace("%3b", ";")
    is_git, text = is_git or text.startswith(("git+", "git://")), text.removeprefix("git+")
    found = _ADDRESS.match(re.sub(r"^(git@[\w.-]+):", r"ssh://\1/", text))
    if not found or "$" in found[2] or (is_git and "$" in text):
        return None
    scheme, path = found[1].lower(), found[3].rstrip("/.,")
    host = found[2] if scheme == "ssh" else found[2].rpartition("@")[2].lower()
    if gnome := _GNOME_RELEASE.match(host + path):
        return f"https://gitlab.gnome.org/GNOME/{gnome[1]}"
    if project := _GITWEB_PROJECT.search(unquote(found[4] or "")):
        path = f"{_GITWEB_SCRIPT.sub('', path, count=1)}/{project[1]}"
    is_page = bool(project or re.search(r"/(?:cgit|gitweb)\b|^cgit\.", host + path))
    path = re.sub(r"^/gitweb(?:\.cgi)?/", "/", path)
    if not (scheme == "file" and is_git and not re.search(r"/(?:commit|pull)/", path)):
        path = _without_page(host, path)
    url = f"{scheme}://{host}{path}"
    is_repository = is_git or is_page or path.endswith(".git") or "/-/" in found[3]
    for page, clone in _SERVED_ELSEWHERE if scheme.startswith("http") else ():
        if moved := page.match(host + path):
            url = moved.expand(clone) + (host + path)[moved.end() :]
            break
    scheme, _, host, *parts = url.split("/")
    if _FORGE.fullmatch(host):
        owner, name = [*parts, "", ""][:2]
        return f"https://{host}/{owner}/{name.removesuffix('.git')}" if name else None
    if _GITLAB.fullmatch(host):
        is_repository = len(parts) > 1
    return url if is_repository and parts and all(parts) else None


def name_of(url: str) -> str:
    """A repository's own name, which its mirrors and forks share."""
    parts = unquote(url).lower().rstrip("/").removesuffix(".git").rstrip("/").split("/")
    is_generic = parts[-1] in ("code", "git", "src", "repo") and len(parts) > 1
    return parts[-2 if is_generic else -1]


def identity_of(url: str) -> str:
    """The same for every spelling of one repository's URL."""
    place = url.partition("://")[2] or url
    return re.sub(r"^[^/]*@", "", place).lower().rstrip("/").removesuffix(".git")


def commit_page(repository: str, commit: str) -> str | None:
    """A commit's web page, where the repository's address shows what software serves it."""
    url = repository_of(repository, is_git=True) or ""
    if not url.startswith(("http://", "https://")):
        return None
    host, bare = url.split("/")[2], quote(url.removesuffix(".git"), safe=":/~+%")
    if _GITLAB.fullmatch(host):
        return f"{bare}/-/commit/{commit}"
    if _FORGE.fullmatch(host):
        return f"{bare}/{'commits' if host == 'bitbucket.org' else 'commit'}/{commit}"
    if host.endswith(".googlesource.com"):
        return f"{bare}/+/{commit}"
    if host.startswith("git.savannah.") or host == "sourceware.org":
        return f"{url.replace('/git/', '/cgit/', 1)}/commit/?id={commit}"
    return f"{url}/commit/?id={commit}" if host == "git.kernel.org" or "/cgit/" in url else None


def _without_page(host: str, path: str) -> str:
    """A project may itself be called `patch` or `log`, so its first parts are not searched."""
    kept = 2 if _FORGE.fullmatch(host) or _GITLAB.fullmatch(host) else 1
    start = len("/".join(path.split("/")[: kept + 1]))
    if not host and (last := re.search(r"/(?:-/)?(?:commit|pull|merge_requests)/[^/]*$", path)):
        return path[: last.start()]
    ends = [_END_OF_REPOSITORY.search(path, start), re.search(r"(?<=\w\.git)/", path)]
    ends += [_GITLAB_PAGE.search(path, start)] if _GITLAB.fullmatch(host) else []
    return (
        "" if path.startswith("/-/") else path[: min((e.start() for e in ends if e), default=None)]
    )
