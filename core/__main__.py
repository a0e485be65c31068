"""The entry point, and the only module that imports both the core and the dashboard."""

import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from types import ModuleType

from lagscope import parallel
from lagscope.cli import COMMANDS
from lagscope.cli.options import add_scheduler_argument
from lagscope.cli.output import print_progress
from lagscope.dashboard import server
from lagscope.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    tokens = list(sys.argv[1:] if argv is None else argv)
    if tokens and tokens[0] in COMMANDS:
        command = COMMANDS[tokens[0]]
        parser = ArgumentParser(f"lagscope {tokens.pop(0)}", description=command.__doc__)
    else:
        command = server
        parser = _build_root_parser()
        add_scheduler_argument(parser)
    command.add_arguments(parser)
    arguments = parser.parse_args(tokens)
    try:
        with parallel.progress_callback.set(print_progress):
            return command.run_command(arguments) or 0
    except (InputError, OSError) as error:
        print(f"lagscope: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("lagscope: Out of memory. Select fewer channels or a longer interval.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _build_root_parser() -> ArgumentParser:
    command_list = "".join(f"\n  {name:10}{_get_summary(command)}" for name, command in COMMANDS.items())
    return ArgumentParser(
        "lagscope",
        description="Shows which time series drives which, after what delay, and on what evidence.\n"
        "With no command, it opens the dashboard.",
        epilog=f"commands, each with its own --help:{command_list}",
        formatter_class=RawDescriptionHelpFormatter,
    )


def _get_summary(command: ModuleType) -> str:
    return (command.__doc__ or "").partition("\n")[0]


if __name__ == "__main__":
    sys.exit(main())
