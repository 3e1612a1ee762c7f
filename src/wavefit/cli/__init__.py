"""The ``wavefit`` command. Each subcommand is one function in `commands`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from . import console
from .commands import compress, decompress, denoise, density, fit, identify, info, predict, simulate

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"max_content_width": 110},
)
for _module in (fit, predict, denoise, density, identify, simulate, compress, decompress, info):
    app.command(_module.__name__.rpartition(".")[2])(console.attended()(_module.run))


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Turn samples into a function. To begin: wavefit fit data.csv -o model.wfm --plot fit.png"""
    if version:
        from importlib import metadata

        print(f"wavefit {metadata.version('wavefit')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its status. A failure is one line on standard error."""
    try:
        return app(arguments, prog_name="wavefit", standalone_mode=False) or 0
    except typer.TyperException as error:
        console.remark(f"{error.format_message()} See --help.")
        return 2
    except OSError as error:
        console.remark(
            f"{error.filename}: {error.strerror}." if error.filename else error.strerror or str(error)
        )
    except MemoryError:
        console.remark("There is not enough memory. Split the file; denoise can also stream .npy and .zarr.")
    except SystemError as error:  # how Numba passes on a Ctrl-C that arrives in a kernel
        if not _interrupted(error):
            raise
        return 130
    except (ValueError, TypeError, ImportError) as error:
        console.remark(str(error))
    return 1


def _interrupted(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, KeyboardInterrupt) or _interrupted(error.__context__))
