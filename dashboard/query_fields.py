"""The keys of a URL query: their declarations, parsing and serialization. An invalid value parses to its default."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from lagscope.errors import InputError
from lagscope.parameters import Parameter, Settings

MAX_INDEX_DIGITS = 9


class Field(Protocol):
    """The declaration of one query key. `Parameter` implements it."""

    @property
    def name(self) -> str: ...

    @property
    def default(self) -> Any: ...

    def validate(self, value: Any) -> Any:
        """Return the value that the text `value` encodes, or raise InputError."""


@dataclass(frozen=True)
class IndexList:
    """Distinct, comma-separated integers in [0, `size`). Other items are ignored."""

    name: str
    size: int
    lengths: Container[int] | None = None
    """The valid lengths, or None for any."""

    @property
    def default(self) -> list[int]:
        return []

    def validate(self, value: str) -> list[int]:
        items = (item for item in value.split(",") if item.isdecimal() and len(item) <= MAX_INDEX_DIGITS)
        indices = [index for index in dict.fromkeys(map(int, items)) if index < self.size]
        return indices if self.lengths is None or len(indices) in self.lengths else []


def declare_index(name: str, size: int, default: int | None = None) -> Parameter:
    """Return a field for one integer in [0, `size`)."""
    return Parameter(name, name, "", int, default, 0, size - 1)


def declare_text(name: str, default: str | None = None, choices: Iterable[str] = ()) -> Parameter:
    """Return a field for one of `choices`, or, without any, for any text or None."""
    choices = tuple(choices)
    return Parameter(name, name, "", str, default, choices=choices, optional=not choices)


def parse_field(field: Field, query: Mapping[str, str], default: Any) -> Any:
    """Return the value of `field` in `query`, or `default` if it is missing or invalid."""
    try:
        text = query[field.name]
        is_flag = isinstance(field, Parameter) and field.kind is bool
        return field.validate({"on": True, "off": False}.get(text) if is_flag else text)
    except KeyError, InputError:
        return default


def serialize_query(values: Settings) -> dict[str, str]:
    """Return the text of each of `values`. Lists are joined by commas, and lists within them by hyphens."""
    return {name: _serialize_value(value) for name, value in values.items()}


def _serialize_value(value: Any, separator: str = ",") -> str:
    if value is None:
        return "auto"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return separator.join(_serialize_value(item, "-") for item in value)
    return str(value)
