"""Separation of the files of one upload into series, a truth and labels."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lagscope.dashboard.sources import Source
from lagscope.dashboard.storage.uploads import get_upload_path
from lagscope.errors import InputError
from lagscope.parameters import Settings
from lagscope.readers.annotations import attach_labels, read_truth
from lagscope.readers.options import FORMAT_PARAMETERS
from lagscope.recording import Recording

MAX_ANNOTATION_BYTES = 5 * 10**6
SAMPLE_ROW_PATTERN = re.compile(rb'\s*"?[-+.\d][-+.\d:/ TZeE]*"?([,;\t ]|$)')
"""A line that begins with a number or a timestamp."""
TRUTH_HEADER_PATTERN = re.compile(rb"\W*source\W+target\b", re.IGNORECASE)


def assign_upload_roles(source: Source) -> Source:
    """Return `source` with any file that annotates the channels of its other `files` moved to `truth` or `labels`."""
    paths = {token: get_upload_path(token) for token in source.files}
    tokens_by_size = sorted(paths, key=lambda token: paths[token].stat().st_size)
    candidates = [token for token in tokens_by_size if _may_be_annotation(paths[token], token == tokens_by_size[0])]
    candidates = candidates[: len(paths) - 1]
    if not candidates:
        return source
    try:
        recording = _load_with_any_format([token for token in paths if token not in candidates], {})
    except InputError:  # Loading `source` raises the error that the user sees.
        return source
    tokens_by_role = {role: token for token in candidates if (role := _detect_role(paths[token], recording))}
    return replace(
        source,
        files=[token for token in paths if token not in tokens_by_role.values()],
        truth=tokens_by_role.get("truth", ""),
        labels=tokens_by_role.get("labels", ""),
    )


def _may_be_annotation(path: Path, is_smallest: bool) -> bool:
    """Test whether the last line begins with a name. The smallest file always passes, since a name can be a number."""
    if path.stat().st_size > MAX_ANNOTATION_BYTES:
        return False
    content = path.read_bytes()
    last_line = content.rstrip().rpartition(b"\n")[2]
    is_text = b"\0" not in content
    return is_smallest or (is_text and not SAMPLE_ROW_PATTERN.match(last_line))


def _load_with_any_format(tokens: list[str], options: Settings) -> Recording:
    """Read `tokens` for their channel names, resolving each ambiguous format option with its first choice."""
    try:
        return Source(files=tokens, options=options).load_full_recording()
    except InputError as error:
        for parameter in FORMAT_PARAMETERS:
            if parameter.name == error.option and parameter.choices and parameter.name not in options:
                return _load_with_any_format(tokens, options | {parameter.name: parameter.choices[0]})
        raise


def _detect_role(path: Path, recording: Recording) -> str | None:
    """Return "truth", "labels", or None for a file of samples."""
    content = path.read_bytes()
    if TRUTH_HEADER_PATTERN.match(content):  # Even if it is invalid, so that the error describes a truth file.
        return "truth"
    with suppress(InputError):
        read_truth(path, recording.names)
        return "truth"
    # A long-format export also begins each line with a channel name, but it has many lines for each.
    if content.count(b"\n") <= 2 * len(recording.names) + 1:
        with suppress(InputError):
            attach_labels(recording, path)
            return "labels"
    return None
