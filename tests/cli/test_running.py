"""What every command shares: output, errors, exit status, imports and Ctrl-C."""

import io
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.command import brachia, start_brachia

import brachia as br
from brachia.cli import bars
from brachia.cli.commands import COMMANDS


@pytest.mark.parametrize("command", [name for name, _, _ in COMMANDS])
def test_every_command_has_help(command):
    assert command in brachia("--help").out
    ran = brachia(command, "--help")
    assert (ran.status, ran.err) == (0, "")
    assert f"brachia {command}" in ran.out


@pytest.mark.parametrize(
    "arguments", [["--help"], ["run", "--help"], ["convert", "trial.trc", "trial.c3d"]]
)
def test_light_commands_load_no_compiler(arguments):
    process = start_brachia(*arguments, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip() for line in process.communicate()[1].splitlines()}
    assert process.returncode == 0
    assert "cyclopts" in imported
    assert not imported & {"numba", "jax", "scipy", "plotly"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rum", "run"),
        ("run arm trial.trc", "--output"),
        ("run arm trial.trc -o out --strat 1", "--start"),
        ("run arm trial.trc -o out --start soon", "soon"),
        ("run arm trial.trc -o out --start 5", "run from 0 to 2 s"),
        ("run arm trial.trc -o out --start nan", "a number of seconds"),
        ("run arm trial.trc -o out --lowpass 80", "--lowpass"),
        ("run arm trial.trc -o out --lowpass -1", "--lowpass"),
        ("run arm trial.trc -o out --lowpass high", "--lowpass"),
        ("run arm trial.trc -o out --up w", "--up"),
        ("run arm trial.trc -o out --units furlong", "furlong"),
        ("run arm trial.trc -o out --strength BRA", "MUSCLE=FACTOR"),
        ("run arm trial.trc -o out --strength BRAA=0.5", "choose from: BRA"),
        ("run arm trial.trc -o out --strength BRA=nan", "BRA"),
        ("run arm trial.trc -o out --rename absent.txt", "absent.txt"),
        ("run arm trial.trc -o out --mass 0", "mass"),
        ("run arm trial.trc -o out --static absent.trc", "absent.trc"),
        ("run arm trial.trc -o trial.trc", "is a file"),
        ("run trial.trc arm -o out", "trial.trc"),
        ("run arm motion.mot -o out", "motion.mot"),
        ("run arm [/bold]x.trc -o out", "[/bold]x.trc"),
        ("id arm trial.trc -o out.sto", "markers, not a table"),
        ("id arm motion.mot -o out.xlsx", "out.xlsx"),
        ("id arm motion.mot -o motion.mot", "is an input"),
        ("geometry arm motion.mot -o out --about knee", "r_elbow_flex"),
        ("simulate arm motion.mot -o out.sto", "no control"),
        ("scale arm -o out.osim", "static trial"),
        ("convert trial.trc trial.trc", "is an input"),
        ("convert trial.trc out.trc --up z", "--to-up"),
        ("convert motion.mot out.trc", "must end in"),
        ("demo --seed -1", "--seed"),
        ("study arm absent -o out", "not a folder"),
        ("study arm . -o out --jobs 0", "at least 1"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(arguments, cause):
    before = {file: file.read_bytes() for file in Path().iterdir()}
    ran = brachia(*arguments.split(), "--json")
    assert ran.status == ran.json["status"] == 2
    assert cause in ran.json["error"]
    assert ran.err.splitlines()[-1] == f"Error: {ran.json['error']}"
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_fault_of_our_own_gets_one_line_too(monkeypatch):
    monkeypatch.delenv("BRACHIA_TRACEBACK", raising=False)
    monkeypatch.setattr(br, "run_trial", lambda *_: 1 / 0)
    ran = brachia("run", "arm", "trial.trc", "-o", "out")
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert "ZeroDivisionError" in ran.err


def test_names_stay_text():
    Path("odd.csv").write_text("time,[red]a[/red],\x1b[2Jb\n0,1,2\n1,1,2\n")
    out = brachia("check", "odd.csv").out
    assert "[red]a[/red]" in out
    assert "\x1b" not in out


def test_bars_are_only_for_long_work_on_a_terminal(monkeypatch):
    def shown(patience, terminal):
        stream, listener = io.StringIO(), bars.Bars()
        stream.isatty = lambda: terminal
        monkeypatch.setattr("sys.stderr", stream)
        monkeypatch.setattr(bars, "_PATIENCE", patience)
        for task in ("Compiling this", "Compiling this", "[b]Tracking"):
            listener(task, 0.5)
        listener.close()
        return stream.getvalue()

    monkeypatch.setenv("TERM", "xterm")
    assert shown(60, terminal=True) == shown(-1, terminal=False) == "Compiling this ...\n"
    assert re.search(r"\[b]Tracking.*50%", shown(-1, terminal=True))


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
def test_ctrl_c_while_compiling_leaves_nothing(folder):
    process = start_brachia("demo", "-o", "out", "--json", BRACHIA_CACHE=str(folder / "cache"))
    assert process.stderr.readline().startswith("Compiling")
    time.sleep(0.3)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=30)
    assert (process.returncode, err) == (130, "Error: interrupted\n")
    assert '"interrupted"' in out
    assert {each.name for each in folder.iterdir()} <= {"cache", "motion.mot", "trial.trc"}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX signals")
def test_ctrl_c_inside_a_kernel_leaves_nothing():
    """The signal is acted on while the kernel's result is handed to Python, which once crashed."""
    br.Table([0, 3600], ["BRA"], [[0], [1]]).write("hour.sto")
    brachia("simulate", "arm", "hour.sto", "--end", "1", "-o", "warm.sto")
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        ran = brachia("simulate", "arm", "hour.sto", "--accuracy", "1e-12", "-o", "out.sto")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert (ran.status, ran.err) == (130, "Error: interrupted\n")
    assert not Path("out.sto").exists()


def test_ctrl_c_in_a_callback_that_cannot_raise_still_ends_in_one_line():
    program = """
import ctypes, signal, time
from brachia.cli.interrupts import prompt_interrupt
with prompt_interrupt(lambda: 130):
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
    time.sleep(20)
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (130, b"")
