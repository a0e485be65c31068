"""Estimate how much one channel moves another, in their units."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from lagscope.cli.exogenous import add_exogenous_argument, build_exogenous_hints, parse_exogenous
from lagscope.cli.options import add_file_arguments, add_scheduler_argument, read_files
from lagscope.cli.output import print_json, print_notes


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    parser.add_argument("--source", required=True, metavar="CHANNEL", help="The channel that is set from outside.")
    parser.add_argument("--target", required=True, metavar="CHANNEL", help="The channel that responds.")
    parser.add_argument(
        "--forbid", action="append", nargs=2, default=[], metavar=("SOURCE", "TARGET"),
        help="Rule an arrow out, which settles the direction of an undirected link.",
    )  # fmt: skip
    add_exogenous_argument(parser)
    add_scheduler_argument(parser)
    parser.add_argument("--json", action="store_true", help="Print the result as JSON, with its curves.")


def run_command(arguments: Namespace) -> None:
    from lagscope.effects import estimate_effect
    from lagscope.influence.api import infer

    data = read_files(arguments)
    source, target = map(data.get_channel_index, (arguments.source, arguments.target))
    exogenous = parse_exogenous(arguments, data.names)
    network = infer(data, forbid=arguments.forbid, exogenous=exogenous, scheduler=arguments.scheduler)
    effect = estimate_effect(data, source, target, network=network, scheduler=arguments.scheduler)
    if arguments.json:
        fields = asdict(effect)
        for name in "step_response", "curve":
            fields[name] = fields[name] and {key: values.tolist() for key, values in fields[name].items()}
        print_json({"sentence": effect.sentence, "unit": effect.unit, "is_association": effect.is_association} | fields)
    else:
        print_notes([*network.notes, *build_exogenous_hints(network)])
        print(effect)
