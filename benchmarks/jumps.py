"""Jumps in wrapped paths over the coordinates' whole ranges, and which of them OpenSim lacks.

python -m benchmarks.jumps model.osim ... [--starts 6]
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import brachia as br

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.jumps import ours_alone, sweep, wrapped_muscles


def compare(file, starts):
    model = wrapped_muscles(br.load_model(file))
    jumps = sweep(model, starts)
    alone = ours_alone(model, file, jumps)
    far = ours_alone(model, file, alone, 15)
    print(
        f"{file.name}: {len(jumps)} jumps; OpenSim lacks {len(alone)} within 3°, and {len(far)} "
        f"within 15°; its route too is steady at {len(ours_alone(model, file, far, 15, True))}"
    )
    kinds = defaultdict(list)
    for jump in alone:
        kinds[jump.path, jump.cause].append(jump)
    for (path, cause), found in sorted(kinds.items()):
        worst = max(found, key=lambda jump: abs(jump.size))
        where = f"{worst.coordinate} {np.degrees(worst.value):.1f}°"
        print(
            f"  {len(found)} in {path}, as {cause}: up to {1e3 * abs(worst.size):.1f} mm, {where}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--starts", type=int, default=6, help="poses from which to sweep")
    arguments = parser.parse_args()
    for model_file in arguments.models:
        compare(model_file, arguments.starts)
