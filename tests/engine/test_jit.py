import copy
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest
from numba import types
from numba.core import boxing, pythonapi

import brachia
from brachia.engine.jit import Matrix, Struct, Vector, kernel
from brachia.engine.linalg.vectors import ZERO, Vec3, cross


class Particle(Struct):
    position: Vec3
    mass: float
    counted: bool


class Cloud(Struct):
    particles: Sequence[Particle]
    table: Matrix
    calls: int = 0


@kernel
def weigh(cloud: Cloud, masses: Vector) -> tuple[Vec3, int]:
    moment = ZERO
    for index, particle in enumerate(cloud.particles[1:]):
        if particle.counted:
            moment += particle.mass * particle.position
        particle.position = -particle.position / 2
        masses[index] = particle.mass
        cloud.table[index, 1] += cloud.table[index][0]
    cloud.calls += 1
    return moment, cloud.calls


def make_cloud():
    particles = [Particle(position=Vec3(n, 1, 0), mass=n + 1, counted=n != 2) for n in range(4)]
    return Cloud(particles=particles, table=np.arange(6.0).reshape(3, 2))


def test_kernels_read_and_write_structs_and_share_arrays():
    cloud, masses = make_cloud(), np.zeros(3)
    assert weigh(cloud, masses) == ((14, 6, 0), 1)
    assert weigh(cloud, masses) == ((-7, -3, 0), 2)
    assert masses.tolist() == [2, 3, 4]
    assert cloud.table[:, 1].tolist() == [1, 7, 13]


@pytest.mark.parametrize("masses", [np.zeros(3, int), np.zeros((3, 1)), np.zeros(6)[::2]])
def test_an_array_of_the_wrong_kind_never_reaches_a_kernel(masses):
    with pytest.raises(TypeError, match="contiguous 1-D float64"):
        weigh(make_cloud(), masses)


def test_any_kernel_can_be_called_from_python():
    assert cross(Vec3(1, 0, 0), Vec3(0, 1, 0)) == (0, 0, 1)


def run_caller(folder, cache, meanwhile=""):
    program = (
        "from brachia import progress; import caller; work = set()\n"
        f"{meanwhile}\n"
        "with progress.listening(lambda task, done: done or work.add('compiling')):\n"
        "    answer = caller.call()\n"
        "print(*work, answer)"
    )
    path = os.pathsep.join([str(folder), str(Path(brachia.__file__).parents[1])])
    environment = os.environ | {"BRACHIA_CACHE": str(cache), "PYTHONPATH": path}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, env=environment, text=True).split()


def write_kernels(folder, answer):
    header = "from brachia.engine.jit import kernel, shared_kernel\n"
    (folder / "callee.py").write_text(
        f"{header}@shared_kernel\ndef answer() -> int: return {answer}"
    )
    (folder / "caller.py").write_text(
        f"{header}from callee import answer\n@kernel\ndef call() -> int: return answer()"
    )


def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    write_kernels(tmp_path, 1)
    assert run_caller(tmp_path, tmp_path / "cache") == ["compiling", "1"]
    assert run_caller(tmp_path, tmp_path / "cache") == ["1"]
    write_kernels(tmp_path, 2)
    assert run_caller(tmp_path, tmp_path / "cache") == ["compiling", "2"]


def test_a_process_that_runs_on_old_sources_does_not_cache_them_as_new(tmp_path):
    write_kernels(tmp_path, 1)
    edit = "import callee, pathlib; p = pathlib.Path(callee.__file__); "
    edit += "p.write_text(p.read_text().replace('return 1', 'return 2'))"
    assert run_caller(tmp_path, tmp_path / "cache", edit) == ["compiling", "1"]
    assert run_caller(tmp_path, tmp_path / "cache") == ["compiling", "2"]


def test_a_full_cache_disk_stops_nothing(tmp_path):
    write_kernels(tmp_path, 4)
    full = "import errno, pathlib\ndef full(*_): raise OSError(errno.ENOSPC, 'full')\n"
    full += "pathlib.Path.write_bytes = full"
    assert run_caller(tmp_path, tmp_path / "cache", full) == ["compiling", "4"]
    assert run_caller(tmp_path, tmp_path / "cache") == ["compiling", "4"]
    assert run_caller(tmp_path, tmp_path / "cache", full) == ["4"]


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    write_kernels(tmp_path, 3)
    assert run_caller(tmp_path, tmp_path / "callee.py" / "not a folder") == ["compiling", "3"]


def test_a_damaged_entry_is_compiled_again(tmp_path):
    write_kernels(tmp_path, 5)
    run_caller(tmp_path, tmp_path / "cache")
    for damage in lambda b: b"", lambda b: b[:-9], lambda b: b[:900] + b[:-900]:
        for entry in (tmp_path / "cache").iterdir():
            entry.write_bytes(damage(entry.read_bytes()))
        assert run_caller(tmp_path, tmp_path / "cache") == ["compiling", "5"]
    assert run_caller(tmp_path, tmp_path / "cache") == ["5"]


def test_a_shared_kernel_is_linked_however_it_is_named(tmp_path):
    write_kernels(tmp_path, 6)
    (tmp_path / "caller.py").write_text(
        "from brachia.engine.jit import kernel\nimport callee\n"
        "@kernel\ndef between() -> int: return callee.answer()\n"
        "@kernel\ndef call() -> int: return between()"
    )
    assert run_caller(tmp_path, tmp_path / "cache") == ["compiling", "6"]
    assert run_caller(tmp_path, tmp_path / "cache") == ["6"]


def test_numba_is_left_as_it_was_for_other_code():
    weigh(make_cloud(), np.zeros(3))
    assert pythonapi._boxers.lookup(types.NamedTuple) is boxing.box_namedtuple
    assert pythonapi._boxers.lookup(types.NamedUniTuple) is boxing.box_namedtuple


def test_a_copy_of_a_struct_has_arrays_of_its_own():
    cloud = make_cloud()
    weigh(cloud, np.zeros(3))
    before, twin = cloud.table.copy(), copy.deepcopy(cloud)
    weigh(twin, np.zeros(3))
    assert np.array_equal(cloud.table, before)
    assert not np.array_equal(twin.table, before)
