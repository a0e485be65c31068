"""The Spectrum view: the selected pair's spectra at full size, with optional single surrogates and a pinned curve."""

from typing import Any

import numpy as np
from dash import Input, ctx, html

from lagscope.arrays import Floats
from lagscope.dashboard import routing
from lagscope.dashboard.components.widgets import build_attributes, build_graph, build_notice, build_store_attributes
from lagscope.dashboard.pages.influence.state import ViewContext
from lagscope.errors import InputError
from lagscope.influence.registry import METHODS, SPECTRUM_PARAMETERS
from lagscope.parameters import validate_settings
from lagscope.plotting.spectra import plot_large_spectra

PINNED_INPUT = Input("pinned-spectrum", "data")
"""{"label": text, "interval": seconds, "curves": the forward and reverse (spectrum, level) in bits}, or None."""
SINGLE_SURROGATES_INPUT = Input("single-surrogates", "data")
"""Whether the spectra of individual surrogates are drawn."""
MAX_DRAWN_SURROGATES = 20

routing.bind_to_query(SINGLE_SURROGATES_INPUT, "single_surrogates", False)


def compute_surrogate_spectra(context: ViewContext, max_lag: int) -> Floats | None:
    """Return the spectra of the first surrogates of the band, shape (surrogate, 2, 2, lag).

    The result is None if preprocessing dropped a channel of the pair.
    """
    from lagscope.influence.transfer_entropy.estimators import SurrogateTest

    network = context.analysis.network
    preprocessed = context.analysis.preprocessed
    if not set(context.pair) <= set(preprocessed.channel_indices):
        return None
    data = preprocessed.data.select_channels([preprocessed.channel_indices.index(index) for index in context.pair])
    settings = network.settings if network.spectra else validate_settings(SPECTRUM_PARAMETERS, context.spectrum, "")
    count = min(settings["surrogates"], MAX_DRAWN_SURROGATES)
    test = SurrogateTest.from_recording(
        data,
        network.settings["seed"],
        max_lag,
        settings.get("amplitude"),
        settings["dimension"],
        settings["delay"],
        count,
    )
    pair_mask = ~np.eye(2, dtype=bool)
    return np.array(
        [
            test.compute_spectra(symbols, symbols, pair_mask)
            for batch in test.split_batches(count, test.series.size)
            for symbols in test.generate_surrogate_symbols(batch)
        ]
    )


def build_spectrum_view(context: ViewContext) -> Any:
    network = context.analysis.network
    try:
        spectra = context.analysis.compute_spectra(context.pair, **context.spectrum)
    except InputError as error:
        return build_notice(str(error), "error")
    names = [network.names[index] for index in context.pair]
    settings = context.spectrum | network.settings
    parameters = METHODS[network.method].method_parameters if network.spectra else SPECTRUM_PARAMETERS
    values = [
        f"{item.symbol}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{settings[item.name]:g}"
        for item in parameters
        if item.symbol and item.name in settings
    ]
    current = {
        "label": ", ".join([" → ".join(names), *values]),
        "interval": network.interval,
        "curves": [(spectra.observed[pair].tolist(), float(spectra.level[pair])) for pair in ((0, 1), (1, 0))],
    }
    pinned = ctx.inputs.get(str(PINNED_INPUT))
    if pinned and pinned["interval"] != network.interval:  # Its lags would be drawn at the wrong times.
        pinned = None
    has_single_surrogates = bool(ctx.inputs.get(str(SINGLE_SURROGATES_INPUT)))
    figure = plot_large_spectra(
        spectra,
        names,
        network.interval,
        pinned["curves"] if pinned else (),
        compute_surrogate_spectra(context, spectra.observed.shape[-1]) if has_single_surrogates else None,
    )
    hint = f"Pinned: {pinned['label']}" if pinned else "Drag to zoom, and double-click to zoom out."
    toolbar = [
        html.Span(hint, id="spectrum-hint", className="hint grow"),
        html.Button(
            "Single surrogates",
            className="small",
            **build_attributes(aria_pressed=str(has_single_surrogates).lower()),
            **build_store_attributes("single-surrogates", not has_single_surrogates),
        ),
        html.Button("Pin this curve", className="small", **build_store_attributes("pinned-spectrum", current)),
        pinned and html.Button("Unpin", className="small", **build_store_attributes("pinned-spectrum", None)),
        *(
            html.Button(
                image_format.upper(),
                className="small",
                title="Save the picture",
                **build_attributes(data_figure="large-spectrum", data_format=image_format),
            )
            for image_format in ("svg", "png")
        ),
    ]
    graph = html.Div(build_graph(figure, id="large-spectrum"), className="grow")
    return html.Div([graph, html.Div(toolbar, className="row")], className="layer")
