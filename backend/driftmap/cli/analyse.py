"""The command of every kind of result: read the files, run the method, print a report and write a file."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from driftmap.cli.files import Files, Flux, check_output, input_record, open_files
from driftmap.cli.options import Command, with_options
from driftmap.core.errors import InputError
from driftmap.core.files import written_aside
from driftmap.core.parameters import choose
from driftmap.core.result import Listing, Remark, Result
from driftmap.core.terminal import console, print_table, progress_bar
from driftmap.core.working_copy import run_on_copy
from driftmap.kinds import Kind
from driftmap.readers.options import OpenOptions

Output = Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")]
FigureFile = Annotated[
    Path | None, typer.Option(help="Save the main figure as a web page, such as map.html.")
]
Paragraph = Annotated[bool, typer.Option("--paragraph", help="Print a methods paragraph for a paper.")]

DAILY_MEANS = "Sub-daily heat fluxes become daily means, unless you give --step native."


def command_for(kinds: Sequence[Kind]) -> Command:
    """One command for the methods of these kinds. Its default is the first kind's first."""
    results: list[type[Result]] = [resolve_name(kind.result) for kind in kinds]
    methods = {method.name(): (method, result) for result in results for method in result.methods}

    def command(
        files: Files,
        parameters: dict[str, Any],
        shown: dict[str, Any],
        reading: dict[str, Any],
        output: Output = None,
        flux: Flux = None,
        figure: FigureFile = None,
        paragraph: Paragraph = False,
    ) -> None:
        method, result_type = choose(methods, parameters.get("method", next(iter(methods))), "method")
        reading |= {name: parameters.pop(name) for name in result_type.left_to_reader if name in parameters}
        analysis, options = method.parse(**parameters), result_type.command_options.parse(**shown)
        if figure and figure.suffix != ".html":
            raise InputError("A figure is saved as a web page. End its name in .html.", "figure")
        check_output(files, figure)
        if result_type.needs_output and not (output or figure or paragraph):
            raise InputError("Name the file to write, as in -o maps.nc.", "output")
        with open_files(files, output, reading) as dataset:
            inputs = analysis.select(dataset, flux or analysis.default_variable(dataset))
            result_type.check_command(inputs, options)
            with (
                progress_bar(method.title) as progress,
                run_on_copy(analysis, inputs, progress, output and output.parent) as (table, copies),
            ):
                result = result_type(table, *copies)
                if output:
                    result.save(output, input_record(dataset), options, progress)
                lines = [result.heading, *result.report(options)]
                lines += ["", result.methods_paragraph()] if paragraph else []
                if figure:
                    with written_aside(figure) as page:
                        result.plot().write_html(page)
        for line in lines:
            if isinstance(line, Listing):
                print_table(line.headings, line.rows, line.title)
            elif isinstance(line, Remark):
                console.print(line.text, style=line.style)
            else:
                console.print(line)
        for written in filter(None, (output, figure)):
            console.print(f"Wrote {written}.", soft_wrap=True)

    about = " ".join((results[0].__doc__ or "").split("\n\n")[0].split())
    command.__doc__ = "\n\n".join([kinds[0].summary, about, DAILY_MEANS])
    return with_options(
        parameters=[method for method, _ in methods.values()],
        shown=[result.command_options for result in results],
        reading=OpenOptions,
    )(command)
