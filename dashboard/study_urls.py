"""URLs that restore a saved analysis, apply its settings to other data, or open files named on the command line."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flask
from werkzeug import Response

from lagscope.dashboard.constraints import Constraints
from lagscope.dashboard.routing import build_url, drop_default_values
from lagscope.dashboard.sources import Source
from lagscope.dashboard.storage import saved_analyses, uploads
from lagscope.diagnosis.findings import Findings
from lagscope.influence.network import Network
from lagscope.influence.registry import METHODS
from lagscope.similarity.results import Similarity
from lagscope.study import Study
from lagscope.writers.api import ARCHIVE_SUFFIX
from lagscope.writers.archive import load

SAVED_BASELINE_PREFIX = "baseline-"


def build_study_url(study: Study, source: Source, key: str = "") -> str:
    """Return the URL of the view that applies the settings of `study` to `source`.

    Channels are matched by name, so their order may differ. A channel that `source` lacks raises InputError.
    A diagnosis requires the `key` under which it is saved, since that locates its baseline.
    """
    recording = source.load_recording()
    result = study.result
    if isinstance(result, Findings):
        tab = "events" if result.baseline else "oscillations"
        return build_url("/diagnose", data=source.name, tab=tab, **build_diagnosis_query(result, source, key))
    if isinstance(result, Similarity):
        view = {
            "metric": result.metric,
            "of": "windows" if result.windows else "channels",
            "channels": [recording.get_channel_index(name) for name in result.settings["channels"] or ()],
        }
        explicit_settings = {name: value for name, value in result.settings.items() if value is not None}
        display_settings = {name: value for name, value in study.view.items() if value}
        return build_url("/similarity", data=source.name, **explicit_settings | display_settings | view)
    assert isinstance(result, Network)
    # Defaults are omitted, so that they do not carry over to a method with other defaults, such as that of `guard`.
    defaults = {parameter.name: parameter.default for parameter in METHODS[result.method].parameters}
    query = study.view | result.settings | vars(Constraints.from_settings(result.settings, recording))
    query |= drop_default_values({name: query[name] for name in defaults if name in query}, defaults)
    if study.target in recording.names:
        target_index = recording.get_channel_index(study.target)
        driver_names = [
            edge.source for edge in result.edges if edge.target == study.target and edge.source in recording.names
        ]
        source_index = recording.get_channel_index(driver_names[0]) if driver_names else int(target_index == 0)
        query |= {"view": "drivers", "pair": [source_index, target_index]}
    return build_url("/", data=source.name, method=result.method, **query)


def build_diagnosis_query(findings: Findings, source: Source, key: str) -> dict[str, Any]:
    """Return the Diagnose page's form for `findings`, saved under `key`. Its period applies only to its own data."""
    recording = source.load_recording()
    is_period = findings.baseline is None or bool(findings.period and source.saved == key)
    start, end = findings.period if is_period and findings.period else ("", "")
    return {
        "kind": "period" if is_period else "file",
        "start": start,
        "end": end,
        "baseline": "" if is_period else SAVED_BASELINE_PREFIX + key,
        "exogenous": [recording.get_channel_index(name) for name in findings.exogenous],
    }


def build_saved_url(key: str) -> str:
    """Return the URL that restores the analysis saved under `key`."""
    return build_study_url(saved_analyses.load_study(key), Source(saved=key), key)


def import_uploaded_studies(tokens: Sequence[str]) -> str | None:
    """If all `tokens` are .lagscope files, move them to the saved analyses and return the URL of the first."""
    paths = [uploads.get_upload_path(token) for token in tokens]
    if any(path.suffix.lower() != ARCHIVE_SUFFIX for path in paths):
        return None
    keys = [saved_analyses.save_study(load(path)) for path in paths]
    for path in paths:
        shutil.rmtree(path.parent)
    return build_saved_url(keys[0])


def redirect_to_local_files(paths: Sequence[Path]) -> Response:
    """Copy `paths` into the requesting browser's workspace, and redirect to their view."""
    tokens = []
    for path in paths:
        token, destination = uploads.allocate_upload(path.name)
        shutil.copyfile(path, destination)
        tokens.append(token)
    return flask.redirect(import_uploaded_studies(tokens) or build_url("/", data=Source(files=tokens).name))
