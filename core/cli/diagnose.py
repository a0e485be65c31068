"""Find what went wrong, when, and where it started."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from lagscope import readers
from lagscope.cli.exogenous import add_exogenous_argument, build_exogenous_hints, parse_exogenous
from lagscope.cli.exports import add_export_arguments, validate_export_paths, write_exports
from lagscope.cli.options import add_file_arguments, add_scheduler_argument, get_explicit_settings, read_files
from lagscope.cli.output import print_json, print_notes

if TYPE_CHECKING:
    from lagscope.diagnosis.findings import Findings


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    group = parser.add_argument_group("baseline", "Without one, only oscillations are found.")
    baseline = group.add_mutually_exclusive_group()
    baseline.add_argument("--baseline", metavar="FILE", help="A file of healthy operation, with the same channels.")
    baseline.add_argument(
        "--baseline-period", nargs=2, metavar=("FROM", "TO"),
        help="A healthy period of the data: dates, or else seconds or rows.",
    )  # fmt: skip
    add_exogenous_argument(parser)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
    add_scheduler_argument(parser)
    add_export_arguments(parser, "events (the default), departures, oscillations or like_units")


def run_command(arguments: Namespace) -> None:
    from lagscope.diagnosis.findings import diagnose
    from lagscope.study import Origin

    validate_export_paths(arguments)
    data = read_files(arguments)
    baseline: Any = tuple(arguments.baseline_period) if arguments.baseline_period else None
    if arguments.baseline:
        origin = Origin(options=get_explicit_settings(arguments, readers.PARAMETERS))
        baseline = readers.read(arguments.baseline, **origin.reusable_options)
    exogenous = parse_exogenous(arguments, data.names)
    findings = diagnose(data, baseline=baseline, exogenous=exogenous, scheduler=arguments.scheduler)
    write_exports(arguments, findings, data)
    if arguments.json:
        print_json(serialize_findings(findings))
    else:
        print_notes([*findings.notes, *(build_exogenous_hints(findings.network) if findings.diagnosis else ())])
        print(findings)


def serialize_findings(findings: Findings) -> dict[str, Any]:
    """Return the JSON form of `findings`. `start`, `end` (exclusive) and `onset` are sample indices."""
    oscillation_keys = ("period", "period_seconds", "channels", "sources", "description")
    return {
        "summary": findings.summary,
        "baseline": findings.settings["baseline"] if findings.baseline else None,
        "has_exceptions": findings.has_exceptions,
        "notes": findings.notes,
        "events": [
            {"first_time": findings.format_time(event.start), "last_time": findings.format_time(event.end - 1)}
            | asdict(event)
            for event in findings.events
        ],
        "unit_differences": list(map(asdict, findings.unit_differences)),
        "oscillations": [
            {key: getattr(oscillation, key) for key in oscillation_keys}
            | {"power_fractions": list(map(float, oscillation.power_fractions))}
            for oscillation in findings.oscillations
        ],
    }
