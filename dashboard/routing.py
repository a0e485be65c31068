"""URL state. The URL encodes the whole view, so Refresh, Back and a copied link all restore it.

A page is rendered from the URL alone. Its callbacks then call `update_query` or `navigate`, usually through a
`ViewState`. The client side is assets/routing.js.
"""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

import flask
from dash import Input, Patch, State, clientside_callback, set_props

from lagscope.dashboard.query_fields import parse_field, serialize_query
from lagscope.dashboard.sources import Source
from lagscope.parameters import Parameter, Settings

SOURCE_STATE = State("source", "data")
"""A callback dependency that yields the name of the current source."""
QUERY_STATE = State("query", "data")
"""A callback dependency that yields the query of the current URL, as {key: text}."""


@dataclass(frozen=True)
class PageRequest:
    """The parsed URL that a page's `build_layout` receives."""

    path: str
    query: dict[str, str]
    source: Source

    def parse_settings(self, parameters: tuple[Parameter, ...], **defaults: Any) -> Settings:
        """Return each parameter's query value. A missing or invalid one falls back to `defaults`, then its default."""
        return {
            parameter.name: parse_field(parameter, self.query, defaults.get(parameter.name, parameter.default))
            for parameter in parameters
        }


def build_url(path: str, /, **query: Any) -> str:
    """Return `path` with `query` encoded as its query string. Empty values are omitted."""
    return f"{path}?{urlencode({name: text for name, text in serialize_query(query).items() if text})}".rstrip("?")


def navigate(path: str, /, **query: Any) -> None:
    """Open another view, from inside a callback. The source is retained unless `query` has the key `data`."""
    navigate_to_url(build_url(path, **query))


def navigate_to_url(url: str) -> None:
    """Open `url`, from inside a callback."""
    set_props("navigation", {"data": url})


def update_query(**query: Any) -> None:
    """Merge `query` into the URL without rendering the page again, from inside a callback. "" removes a key."""
    # Appended, since Dash reports only the last of several simultaneous writes to a store. The path identifies the
    # page, which the user may have left by the time that the response arrives.
    updates = Patch()
    updates.append({"path": urlsplit(flask.request.referrer or "").path, "query": serialize_query(query)})
    set_props("query-updates", {"data": updates})


def bind_to_query(dependency: Input, key: str | None = None, default: Any = None) -> None:
    """Write the value of `dependency` to the query key `key` whenever it changes. Call it at module level.

    This runs in the browser, so the URL never lags behind the control. `default` removes the key. For the
    `values_input` of a `ControlGroup`, omit `key` and pass {setting: default}.
    """
    arguments = f"{json.dumps(key)}, {json.dumps(default)}"
    clientside_callback(
        f"() => {{ dash_clientside.lagscope.writeInputToQuery({arguments}) }}", dependency, prevent_initial_call=True
    )


def open_page(path: str, source_name: str) -> None:
    """Open the page at `path` on the source `source_name` with the settings of its last visit, inside a callback."""
    set_props("page-open", {"data": {"path": path, "source": source_name}})


def reload_with_query(**query: Any) -> None:
    """Merge `query` into the URL and render the page again, from inside a callback. "" removes a key."""
    set_props("navigation", {"data": serialize_query(query)})


def drop_default_values(values: Settings, defaults: Settings) -> Settings:
    """Replace each of `values` that equals its default by "", so that `update_query` removes its key."""
    return {name: "" if value == defaults[name] else value for name, value in values.items()}
