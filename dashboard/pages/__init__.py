"""The page registry. Each page is a module that defines `build_layout(request)` and registers its callbacks."""

import importlib
from dataclasses import dataclass
from types import ModuleType

DIAGNOSIS_EXAMPLE = "cooling-faults"


@dataclass(frozen=True)
class Page:
    path: str
    """The page also handles every subpath."""
    title: str
    module_name: str
    uses_source: bool = True
    default_source: str = ""
    """The source to show if the URL names none, in place of the application's default."""

    def import_module(self) -> ModuleType:
        return importlib.import_module(f"{__name__}.{self.module_name}")


PAGES = (
    Page("/data", "Data", "data"),
    Page("/", "Influence", "influence"),
    Page("/changes", "Changes", "changes"),
    Page("/diagnose", "Diagnose", "diagnose", default_source=DIAGNOSIS_EXAMPLE),
    Page("/similarity", "Similarity", "similarity"),
    Page("/benchmark", "Benchmark", "benchmark", default_source="nonlinear-var"),
    Page("/learn", "Learn", "learn", uses_source=False),
    Page("/saved", "Saved", "saved", uses_source=False),
)
