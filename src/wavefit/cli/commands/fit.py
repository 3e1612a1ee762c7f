"""``wavefit fit``."""

from typing import Annotated, Literal

from typer import Option

from .. import options
from ..files import paths


@options.reads_files
def run(
    data: options.Data,
    reading: options.Reading,
    x: options.Inputs = None,
    y: options.Targets = None,
    output: options.ModelOutput = None,
    plot: options.Plot = None,
    robust: options.Robust = False,
    as_json: options.Json = False,
    method: Annotated[Literal["auto", "grid", "constructive"], Option(help="The engine.")] = "auto",
    sigma: options.Sigma = None,
    noise: options.Noise = None,
    effort: options.Effort = None,
    keep: Annotated[int | None, Option(min=1, metavar="K", help="Keep only K neurons of a grid.")] = None,
    wavelet: Annotated[str | None, Option(metavar="NAME", help="The basis for --keep, such as db4.")] = None,
    n_wavelons: options.Wavelons = None,
    n_networks: options.Networks = None,
    classify: Annotated[bool, Option("--classify", help="The numbers in --y stand for classes.")] = False,
    sample_weight: options.Weight = None,
    holdout: Annotated[
        float, Option(min=0, max=0.5, metavar="SHARE", help="Rows to test on, in a second fit; 0 skips it.")
    ] = 0.2,
    random_state: options.RandomState = 0,
    workers: options.Workers = None,
) -> None:
    """Fit a function to a table, an array, a picture or a sound.

    With two columns, the first is x and the second y. With more, name the target with --y; the other columns
    are its inputs, unless --x names them. A target of text is classified.
    """
    from .. import fitting

    paths.check_output(output, None, data)
    paths.check_plot(plot, data, output)
    grid = options.given(sigma=sigma, noise=noise, effort=effort, keep=keep, wavelet=wavelet)
    sizes = options.given(n_wavelons=n_wavelons, n_networks=n_networks)
    recipe = fitting.Recipe(method, grid, sizes, robust, holdout, random_state, workers)
    if paths.is_array(data) and not (x or y):
        fitted = fitting.fit_array(data, reading, recipe)
    else:
        fitted = fitting.fit_table(data, reading, recipe, x, y, sample_weight, classify)
    fitted.finish(output, plot).show(as_json)
