"""The web pages of the rows' commits."""

from collections.abc import Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from patchwarden.audit.jobs.homes import origin_of, plain_name, repositories_of
from patchwarden.audit.plan import Series
from patchwarden.audit.records import Row
from patchwarden.claims.addresses import commit_page, name_of
from patchwarden.claims.headers import ids_in, read_claims


def with_links(rows: Iterable[Row], packages: Sequence[Series] = ()) -> list[Row]:
    """At the clone's origin, else where the package says, else where the patch does."""
    origin, by_recipe = cache(origin_of), {series.recipe: series for series in packages}

    def linked(row: Row) -> Row:
        if not (row.upstream and row.reference_commits):
            return row
        series, claims = by_recipe.get(row.recipe), read_claims(row.header or "")
        cited = {plain_name(name_of(url)) for url in claims.repositories}
        own = repositories_of(series) if series else []
        own = [url for url in own if not cited or plain_name(name_of(url)) in cited]
        places = [*filter(None, [origin(row.upstream)]), *own, *claims.repositories]
        pages = [_page(commit, places, claims.pages) for commit in row.reference_commits]
        return replace(row, reference_urls=tuple(pages)) if all(pages) else row

    return list(map(linked, rows))


def with_own_links(rows: Iterable[Row], clone: str) -> list[Row]:
    """A branch's own commits, at its clone's origin."""
    origin = origin_of(clone) or ""
    return [replace(row, commit_url=commit_page(origin, row.commit or "")) for row in rows]


def _page(commit: str, repositories: Sequence[str], cited: Sequence[str]) -> str:
    pages = [commit_page(url, commit) for url in repositories]
    on_the_web = (url for url in cited if url.startswith(("http://", "https://")))
    pages += [url for url in on_the_web if any(map(commit.startswith, ids_in(url)))]
    return next(filter(None, pages), "")
