"""The validated specification of a benchmark, and the script that reproduces it. It has no numerical imports."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from lagscope.errors import InputError
from lagscope.influence.registry import MAX_LAG, METHODS
from lagscope.parameters import SEED, Parameter, Settings, Value, get_entry_or_raise, validate_settings
from lagscope.simulators.registry import SIMULATORS

REPEATS = Parameter(
    "repeats", "Repeats", "Each has a new seed, for the simulation and for the methods.", int, 10, 1, 1_000,
    lesson="fooled",
)  # fmt: skip
SHARED_MAX_LAG = replace(
    MAX_LAG,
    help="The longest delay searched. At auto, Recommended chooses its own and the others cover the true lags.",
    default=None,
    optional=True,
)
DEFAULT_METHODS = ("auto", "ssstes", "glasso-ncgc", "cgc")
MAX_SWEEP_VALUE_COUNT = 30


@dataclass(frozen=True)
class Plan:
    """`system` is "" for user data. Each setting is passed to the system, or to every method that accepts it."""

    system: str
    methods: tuple[str, ...]
    repeats: int
    settings: Settings = field(default_factory=dict)
    swept: str = ""
    values: tuple[Value, ...] = (None,)
    """The values of the swept setting, or a single placeholder without a sweep."""
    seed: int = 0

    @classmethod
    def from_arguments(
        cls,
        system: str,
        methods: str | Iterable[str],
        repeats: Any,
        sweep: Mapping[str, Iterable[Any]] | None = None,
        seed: Any = 0,
        **settings: Any,
    ) -> Self:
        """Validate the arguments of `bench`."""
        if system and not get_entry_or_raise(SIMULATORS, system, "simulated system").has_truth:
            raise InputError(f"{SIMULATORS[system].title} has no single true network to score methods against.")
        method_names = tuple(dict.fromkeys([methods] if isinstance(methods, str) else methods))
        if not method_names:
            raise InputError("methods is empty. Choose at least one method.", "methods")
        parameters = collect_parameters(system, method_names)

        def validate_setting(name: str, value: Any) -> Value:
            return get_entry_or_raise(parameters, name, "setting of this system or these methods").validate(value)

        swept, raw_values = _parse_sweep(sweep) if sweep else ("", [])
        values = tuple(dict.fromkeys(validate_setting(swept, value) for value in raw_values)) or (None,)
        fixed_settings = {name: validate_setting(name, value) for name, value in settings.items() if name != swept}
        repeat_settings = validate_settings((REPEATS, SEED), {"repeats": repeats, "seed": seed}, "a benchmark")
        return cls(system, method_names, settings=fixed_settings, swept=swept, values=values, **repeat_settings)

    def to_arguments(self, methods: Iterable[str] | None = None) -> Settings:
        """Return the keyword arguments of `bench` that run this plan, optionally with other `methods`."""
        method_names = list(methods or self.methods)
        parameters = collect_parameters(self.system, method_names)
        sweep = {"sweep": {self.swept: list(self.values)}} if self.swept else {}
        settings = {name: value for name, value in self.settings.items() if name in parameters}
        return {"methods": method_names, "repeats": self.repeats, **sweep, "seed": self.seed, **settings}

    @property
    def swept_parameter(self) -> Parameter:
        return collect_parameters(self.system, self.methods)[self.swept]

    def get_system_settings(self, value: Value) -> Settings:
        return self._resolve_settings(_get_system_parameters(self.system), value)

    def get_method_settings(self, method: str, value: Value, max_true_lag: int = 0) -> Settings:
        """If `max_lag` is not set, a method that cannot choose it gets the system's, or `max_true_lag` if longer."""
        parameters = METHODS[method].method_parameters
        settings = self._resolve_settings(parameters, value)
        if MAX_LAG in parameters and self._resolve_settings((SHARED_MAX_LAG,), value)["max_lag"] is None:
            system_lag: Any = SIMULATORS[self.system].max_lag if self.system else MAX_LAG.default
            settings["max_lag"] = min(max(system_lag, max_true_lag), int(MAX_LAG.high))
        return settings

    def _resolve_settings(self, parameters: tuple[Parameter, ...], value: Value) -> Settings:
        overrides = self.settings | {self.swept: value}
        return {parameter.name: overrides.get(parameter.name, parameter.default) for parameter in parameters}


def get_default_repeats(system: str) -> Value:
    """Return 1 for user data, where repeats would differ only in the methods' seeds."""
    return REPEATS.default if system else 1


def collect_parameters(system: str, methods: Iterable[str]) -> dict[str, Parameter]:
    """Return the parameters that can be set or swept. If methods share a name, the first in the registry wins."""
    method_names = {get_entry_or_raise(METHODS, name, "method").name for name in methods}
    parameters = {parameter.name: parameter for parameter in (*_get_system_parameters(system), SHARED_MAX_LAG)}
    for parameter in (
        parameter for name in METHODS if name in method_names for parameter in METHODS[name].method_parameters
    ):
        parameters.setdefault(parameter.name, parameter)
    return parameters


def _get_system_parameters(system: str) -> tuple[Parameter, ...]:
    return SIMULATORS[system].system_parameters if system else ()


def _parse_sweep(sweep: Mapping[str, Iterable[Any]]) -> tuple[str, list[Any]]:
    if not isinstance(sweep, Mapping) or len(sweep) > 1:
        raise InputError('sweep must map exactly one setting to its values, such as {"samples": [100, 200]}.', "sweep")
    ((name, values),) = sweep.items()
    if isinstance(values, str):
        values = [{"on": True, "off": False}.get(token, token) for token in values.replace(",", " ").split()]
    value_list = list(values) if isinstance(values, Iterable) else [values]
    if not 0 < len(value_list) <= MAX_SWEEP_VALUE_COUNT:
        raise InputError(
            f"A sweep over {name} needs from 1 to {MAX_SWEEP_VALUE_COUNT} values, separated by commas; "
            f"it has {len(value_list)}.",
            "sweep",
        )
    return name, value_list


def render_python_script(
    plan: Plan, files: Sequence[str] = (), read_options: Settings | None = None, truth: str = ""
) -> str:
    """Return a script that runs `plan`. For user data, `files` and `truth` are relative to its working directory."""
    options = dict(read_options or {})
    drop = options.pop("drop", None)
    read_call = f"lagscope.read({', '.join([*map(repr, files), *_format_keywords(options)])})"
    preamble = "import lagscope\n\n"
    data_arguments = [repr(plan.system)] if plan.system else [read_call, f"truth={truth!r}"]
    if drop and not plan.system:  # The truth may name a dropped channel, so it is attached first.
        data_arguments = [f"select_subset(data, { ({'drop': drop})!r})"]
        preamble = (
            "from dataclasses import replace\n\nimport lagscope\n"
            "from lagscope.preprocessing.selection import select_subset\n"
            "from lagscope.readers.annotations import read_truth\n\n"
            f"data = {read_call}\ndata = replace(data, truth=read_truth({truth!r}, data.names))\n"
        )
    arguments = "".join(f"    {argument},\n" for argument in (*data_arguments, *_format_keywords(plan.to_arguments())))
    return f"{preamble}result = lagscope.bench(\n{arguments})\nprint(result)\n"


def _format_keywords(options: Settings) -> list[str]:
    return [f"{name}={value!r}" for name, value in options.items()]
