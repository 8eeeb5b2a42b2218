"""How long whole processes take on the tutorial, and the first one ever, which compiles."""

from pathlib import Path
from tempfile import TemporaryDirectory

from support.data import tutorial

from benchmarks.timing import machine, on_cores, run_brachia


def main() -> None:
    model, trial = tutorial("arm26.osim"), tutorial("arm26_elbow_flex.trc")
    motion, drive = tutorial("arm26_InverseKinematics.mot"), tutorial("arm26_Modified_controls.sto")
    print(machine(), end="\n\n")
    print("| command | time (s) | peak memory (MB) |\n| --- | --- | --- |")
    with TemporaryDirectory() as folder, on_cores(1):
        out, cache = Path(folder, "out"), {"BRACHIA_CACHE": str(Path(folder, "cache"))}
        commands = {
            "the first `run` ever": ["run", model, trial, "-o", out / "run"],
            "`--help`": ["--help"],
            "`scale`": ["scale", model, trial, "--end", 0.05, "-o", out / "scaled.osim"],
            "`ik`": ["ik", model, trial, "-o", out / "motion.mot"],
            "`id`": ["id", model, motion, "-o", out / "torques.sto"],
            "`geometry`": ["geometry", model, motion, "-o", out],
            "`so`": ["so", model, motion, "-o", out],
            "`track`": ["track", model, motion, "-o", out],
            "`simulate`": ["simulate", model, drive, "-o", out / "states.sto"],
            "`run`, with its report": ["run", model, trial, "-o", out / "run"],
        }
        for index, (name, arguments) in enumerate(commands.items()):
            seconds, memory = min(
                run_brachia(*arguments, **cache) for _ in range(4 if index else 1)
            )
            print(f"| {name} | {seconds:.2f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()
