"""Measure time and memory. Each part prints a Markdown table. Run it on an idle machine."""

from argparse import ArgumentParser

from benchmarks import features, pages, ratios, scale

PARTS = {
    "reuse": ratios.measure_reuse,
    "real": ratios.measure_real_recordings,
    "given": ratios.measure_given_network,
    "features": features.measure_features,
    "command": features.measure_commands,
    "page": pages.measure_pages,
    "response": pages.measure_response,
    "cores": scale.measure_cores,
    "class": scale.measure_concurrent_users,
    "plant": scale.measure_plant,
}


def main():
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="Default: all but plant.")
    parser.add_argument("--files", nargs="+", default=[], metavar="FILE", help="The recordings of part real.")
    parser.add_argument(
        "--features", nargs="+", choices=features.FEATURES, default=list(features.FEATURES), metavar="NAME",
        help="The rows of parts features, command and page: %(choices)s.",
    )  # fmt: skip
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the sample count of simulated inputs.")
    options = parser.parse_args()
    for name in options.parts or [name for name in PARTS if name != "plant"]:
        for row_index, row in enumerate(PARTS[name](options)):
            print("| " + " | ".join(row) + " |" + ("" if row_index else "\n" + "|---" * len(row) + "|"), flush=True)
        print()


if __name__ == "__main__":
    main()
