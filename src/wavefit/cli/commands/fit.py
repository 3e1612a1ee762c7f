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
    noise: options.Noise = "auto",
    keep: Annotated[int | None, Option(min=1, metavar="K", help="Keep only K neurons of a grid.")] = None,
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

    paths.check_output(output, "-o", None, data)
    paths.check_output(plot, "--plot", paths.PLOTS, data, output)
    recipe = fitting.Recipe(method, robust, noise, keep, holdout, random_state, workers)
    if paths.suffix(data) in paths.ARRAYS and not (x or y):
        fitted = fitting.fit_array(data, reading, recipe)
    else:
        fitted = fitting.fit_table(data, reading, recipe, x, y, sample_weight, classify)
    fitted.finish(output, plot).show(as_json)
