"""Find which channel drives which."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict, replace
from math import isnan
from typing import TYPE_CHECKING, Any

from lagscope.cli.exogenous import (
    add_exogenous_argument,
    build_exogenous_hints,
    find_undeclared_exogenous,
    parse_exogenous,
)
from lagscope.cli.exports import add_export_arguments, validate_export_paths, write_exports
from lagscope.cli.options import (
    add_file_arguments,
    add_parameter_arguments,
    add_scheduler_argument,
    get_explicit_settings,
    read_files,
)
from lagscope.cli.output import print_json, print_notes
from lagscope.influence.registry import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    from lagscope.evaluation.metrics import NetworkScores
    from lagscope.influence.network import Network

PARAMETERS = [parameter for method in METHODS.values() for parameter in method.parameters]


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument("--method", default=DEFAULT_METHOD, choices=METHODS, help="Default: %(default)s.")
    parser.add_argument("--target", action="append", metavar="CHANNEL", help="Look only for this channel's causes.")
    parser.add_argument(
        "--forbid", action="append", nargs=2, default=[], metavar=("SOURCE", "TARGET"),
        help="Rule an arrow out. An undirected link then gets the other direction. '*' stands for every channel.",
    )  # fmt: skip
    add_exogenous_argument(parser)
    parser.add_argument("--drivers", metavar="CHANNEL", help="Say what drives this channel, with the paths upstream.")
    parser.add_argument("--truth", metavar="CSV", help="Grade the result against these known edges.")
    parser.add_argument("--json", action="store_true", help="Print the result as JSON.")
    add_scheduler_argument(parser)
    add_export_arguments(parser, "edges (the default), weights, lags, p_values, scores, undirected or hidden_drivers")
    add_parameter_arguments(parser, "settings of the methods", PARAMETERS)


def run_command(arguments: Namespace) -> None:
    from lagscope.effects import fit_effect_model
    from lagscope.evaluation.metrics import score_network
    from lagscope.influence.api import infer
    from lagscope.influence.graph_analysis import drivers
    from lagscope.readers.annotations import read_truth

    validate_export_paths(arguments)
    data = read_files(arguments)
    if arguments.truth:
        data = replace(data, truth=read_truth(arguments.truth, data.names))
    driver_target = data.names[data.get_channel_index(arguments.drivers)] if arguments.drivers else ""
    settings = get_explicit_settings(arguments, PARAMETERS)
    network = infer(
        data,
        arguments.method,
        targets=arguments.target,
        forbid=arguments.forbid,
        exogenous=parse_exogenous(arguments, data.names),
        scheduler=arguments.scheduler,
        **settings,
    )
    write_exports(arguments, network, data, driver_target)
    scores = data.truth and score_network(network, data.truth)
    target_drivers = driver_target and drivers(network, driver_target)
    model = fit_effect_model(data, network, scheduler=arguments.scheduler) if driver_target else None
    gains = model.estimate_gains(driver_target) if model else ()
    if arguments.json:
        print_json(
            _serialize_network(network)
            | ({"upstream": list(map(asdict, target_drivers.upstream))} if target_drivers else {})
            | ({"gains": [asdict(gain) | {"sentence": gain.sentence} for gain in gains]} if target_drivers else {})
            | ({"accuracy": scores.to_dict()} if scores else {})
        )
    else:
        print_notes([*network.notes, *build_exogenous_hints(network)])
        if target_drivers:
            print(network.preamble)
        if gains:
            print(f"How much each driver moves {driver_target}, with the others held fixed:", *gains, sep="\n  ")
        print(target_drivers or network, *([_format_scores(scores)] if scores else []), sep="\n")


def _serialize_network(network: Network) -> dict[str, Any]:
    from lagscope.influence.reliability import describe_reliability, describe_searched_delays

    return {
        "reliability": describe_reliability(network),
        "searched_delays": describe_searched_delays(network),
        "max_lag": network.max_lag,
        "channels": network.names,
        "exogenous": network.exogenous,
        "suggested_exogenous": find_undeclared_exogenous(network),
        "notes": network.notes,
        "edges": list(map(asdict, network.edges)),
        "undirected_edges": list(map(asdict, network.undirected_edges)),
        "hidden_drivers": network.hidden_driver_targets,
    }


def _format_scores(scores: NetworkScores) -> str:
    entries = (
        f"{name.replace('_', ' ')} {round(value, 3):g}" for name, value in scores.to_dict().items() if not isnan(value)
    )
    return f"Against the truth: {', '.join(entries)}"
