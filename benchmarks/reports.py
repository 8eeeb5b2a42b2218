"""The size of a trial's report, and the time to make it, on synthetic recordings.

python -m benchmarks.reports
"""

import time
from dataclasses import replace

import numpy as np

import brachia as br


def split(model: br.Model, parts: int) -> br.Model:
    """With each muscle as so many weaker ones."""
    muscles = [
        replace(each, name=f"{each.name}{i}", max_isometric_force=each.max_isometric_force / parts)
        for each in model.muscles
        for i in range(parts)
    ]
    return replace(model, forces=tuple(muscles))


def repeated(markers: br.Markers, times: int) -> br.Markers:
    """Played forwards and then backwards, so many times."""
    positions = np.concatenate([markers.positions, markers.positions[-2:0:-1]] * times)
    return br.Markers(np.arange(len(positions)) * markers.time[1], markers.names, positions)


def main() -> None:
    arm, short = br.load_model("arm"), br.synthetic_recording().markers
    br.run_trial(arm, short).plot().html()  # compile first
    for model in (arm, split(arm, 23)):
        for markers in (short, repeated(short, 150)):
            result = br.run_trial(model, markers)
            began = time.process_time()
            size = len(result.plot().html().encode())
            print(
                f"{len(model.muscles):3} muscles, {markers.time[-1]:3.0f} s: "
                f"{size / 1e6:4.1f} MB in {time.process_time() - began:.2f} s"
            )


if __name__ == "__main__":
    main()
