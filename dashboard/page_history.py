"""The query with which a navigation link opens a page: that of its last visit, with the settings that it inherits."""

from collections.abc import Callable, Mapping
from urllib.parse import parse_qsl, urlsplit

from lagscope.dashboard.pages import PAGES
from lagscope.dashboard.pages.similarity.state import SimilarityState
from lagscope.dashboard.query_transfer import has_same_data, transfer_query
from lagscope.dashboard.sources import DEFAULT_SOURCE

type Query = dict[str, str]


def _select_exogenous(query: Query) -> Query:
    return {"exogenous": query.get("exogenous", "")}


def _select_mode_settings(query: Query) -> Query:
    return SimilarityState(query).changes_query


INHERITED_SETTINGS: dict[str, dict[str, Callable[[Query], Query]]] = {
    "/changes": {"/": _select_exogenous, "/similarity": _select_mode_settings},
    "/diagnose": {"/": _select_exogenous},
}
"""{path: {path of a page that it inherits from: a function of that page's query}}. "" stands for a default."""


def restore_query(path: str, source_name: str | None, urls: Mapping[str, str], seen_urls: Mapping[str, str]) -> Query:
    """Return the query, without the key `data`, with which to open the page at `path` on `source_name`.

    `urls` maps paths to their last URLs, and `seen_urls` is its value at the page's last visit. Only a setting that
    has changed since then is inherited, so the latest edit applies, on whichever page it was made.
    """
    source_name = source_name or _get_default_source(path)
    query = _read_query(urls.get(path), source_name)
    if query is None:
        query, seen_urls = {}, {}
    for parent_path, select_settings in INHERITED_SETTINGS.get(path, {}).items():
        if (current_query := _read_query(urls.get(parent_path), source_name)) is None:
            continue
        seen_query = _read_query(seen_urls.get(parent_path), source_name) or {}
        current, seen = (select_settings(item | {"data": source_name}) for item in (current_query, seen_query))
        query |= {key: text for key, text in current.items() if text != seen.get(key, "")}
    return {key: text for key, text in query.items() if text}


def _get_default_source(path: str) -> str:
    return next((page.default_source for page in PAGES if page.path == path), "") or DEFAULT_SOURCE


def _read_query(url: str | None, source_name: str) -> Query | None:
    """Return the query of `url` as it applies to `source_name`, or None if `url` is None or has other data."""
    if url is None:
        return None
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    previous_name = query.pop("data", _get_default_source(parts.path))
    if previous_name == source_name:
        return query
    return transfer_query(query, previous_name, source_name) if has_same_data(previous_name, source_name) else None
