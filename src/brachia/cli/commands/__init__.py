"""The list of commands. A command's module is imported only when it is used."""

from cyclopts import App, Parameter

import brachia

# Name, "module:function" in this package, and its line in --help. A group of commands names an App.
COMMANDS = [
    ("demo", "trials:demo", "Run the whole job on a synthetic recording."),
    ("run", "trials:run", "From a recording to the excitations that reproduce it."),
    ("study", "trials:study", "Run every trial of every subject in a folder."),
    ("setup", "setups:setup", "Run an OpenSim set-up file."),
    ("check", "recordings:check", "Show what files hold, what is wrong, and whether they fit."),
    ("convert", "recordings:convert", "Convert markers or a table to another format."),
    ("scale", "stages:scale", "Scale a model to a subject."),
    ("ik", "stages:ik", "Inverse kinematics: joint angles from markers."),
    ("id", "stages:inverse_dynamics", "Inverse dynamics: joint torques from a motion."),
    ("geometry", "stages:geometry", "Muscle lengths and moment arms along a motion."),
    ("so", "stages:so", "Static optimization: activations, frame by frame."),
    ("track", "stages:track", "The excitations that follow a motion."),
    ("simulate", "stages:simulate", "The motion that excitations produce."),
    ("optimize", "optimal:optimize", "The movement that meets a goal at the least cost."),
    ("muscles", "stages:muscles", "Muscle forces, fibre lengths, power and work."),
    ("reactions", "stages:reactions", "The loads that pass through the joints."),
    ("stiffness", "cerebellum:stiffness", "The stiffness and damping at the hand, as ellipses."),
    ("learn", "cerebellum:learn", "Train a cerebellar controller, as in a motor-learning study."),
    ("surrogate", "networks:surrogate", "Train, test or export a learned forward model."),
    ("controller", "networks:controller", "Train or test a neural reaching controller."),
    ("recruitment", "recruitment:app", "Learn how one person shares load among muscles."),
    ("reproduce", "papers:app", "Repeat the experiments of a paper."),
]


def new_app(asked: str | None = None) -> App:
    """The help of the command `asked` for is its whole docstring, in place of its line."""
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
        brief = None if name == asked else line
        app.command(f"{__package__}.{target}", name=name, help=brief, sort_key=place)
    return app
