"""The list of commands. A command's module is imported only when it is used."""

from cyclopts import App, Parameter

import brachia

# Name, "module:function" in this package, and its line in --help. A group of commands names an App.
COMMANDS = [
    ("convert", "recordings:convert", "Convert markers or a table to another format."),
]


def new_app() -> App:
    app = App(
        name="brachia",
        help="From a recorded arm movement to the muscle excitations that reproduce it.",
        help_epilogue="Every command takes --json, and then prints only JSON.\n"
        "Exit status: 0 done, 1 the job failed, 2 bad usage or input.",
        help_format="plaintext",
        version=brachia.__version__,
        default_parameter=Parameter(negative=()),
        print_error=False,
        exit_on_error=False,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, (name, target, line) in enumerate(COMMANDS):
        app.command(f"{__package__}.{target}", name=name, help=line, sort_key=place)
    return app
