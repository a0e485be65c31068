"""The validated state of a page: its data and their preparation, its method, its settings and its selection.

The URL query is the only store. Layouts, callbacks and exports read it through a `ViewState`. Controls that determine
the result write to it with `ViewState.patch_values`, and those that only change the display with
`routing.bind_to_query`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

from lagscope.dashboard import routing
from lagscope.dashboard.query_fields import Field, parse_field, serialize_query
from lagscope.dashboard.sources import DEFAULT_SOURCE, Source
from lagscope.parameters import Settings
from lagscope.recording import Recording


@dataclass(frozen=True)
class ViewState(ABC):
    """A page's subclass declares its fields. `state[name]` is always valid for the state's recording."""

    query: Mapping[str, str]
    DISPLAY_KEYS: ClassVar[tuple[str, ...]] = ()
    """The keys that exports and saves keep in `Study.view`."""
    DEFAULT_SOURCE_NAME: ClassVar[str] = DEFAULT_SOURCE
    """The source of a query without the key `data`."""

    @abstractmethod
    def declare_fields(self) -> Iterable[Field]:
        """Return the page's fields. Of two with the same name, the last applies."""

    @classmethod
    def from_result(cls, request: Mapping[str, Any], query: Mapping[str, str]) -> Self:
        """Return the state in which to export the result of `request`: its data, with the display of `query`."""
        return cls({**query, "data": request["data"]})

    @property
    def source_name(self) -> str:
        return self.query.get("data", self.DEFAULT_SOURCE_NAME)

    @cached_property
    def source(self) -> Source:
        return Source.from_name(self.source_name)

    @cached_property
    def recording(self) -> Recording:
        return self.source.load_recording()

    @cached_property
    def fields(self) -> dict[str, Field]:
        return {field.name: field for field in self.declare_fields()}

    def __getitem__(self, name: str) -> Any:
        return parse_field(field := self.fields[name], self.query, field.default)

    def get_values(self, fields: Iterable[Field]) -> Settings:
        return {field.name: self[field.name] for field in fields}

    def get_channel_names(self, name: str) -> list[str]:
        """Return the names of the channels whose indices the key `name` lists."""
        return [self.recording.names[index] for index in self[name]]

    @property
    def display_settings(self) -> Settings:
        return {name: self[name] for name in self.DISPLAY_KEYS}

    def with_values(self, **values: Any) -> Self:
        """Return a copy with `values`, leaving the URL unchanged."""
        return type(self)({name: text for name, text in {**self.query, **serialize_query(values)}.items() if text})

    def patch_values(self, **values: Any) -> Self:
        """Return a copy with `values` and write them to the URL, from inside a callback.

        A default removes its key, unless the key already has that value: it may not be another method's default.
        """
        updated = self.with_values(**values)
        removed = {
            name: ""
            for name in values
            if updated[name] == updated.fields[name].default and updated.query.get(name) != self.query.get(name)
        }
        routing.update_query(**{name: updated.query.get(name, "") for name in values} | removed)
        return updated
