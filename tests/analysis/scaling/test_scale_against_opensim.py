from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support.compare import as_opensim_has_it, differences, physical
from support.data import data_file
from support.oracle import opensim
from support.specimen import specimen
from support.tolerances import PRINTED, SCALING, WRAPPED_SCALING

import brachia as br
from brachia.formats.osim import read_measurements, read_scale_factors
from brachia.formats.osim.sources import read_object
from brachia.model import (
    Body,
    Coordinate,
    Frame,
    GeometryPath,
    Joint,
    Offset,
    PathPoint,
    PointConstraint,
    Thelen2003Muscle,
)

scale_as_opensim = partial(br.scale, scale_constraints=False)


def opensim_scaled(model, factors, preserve, mass, folder):
    model.save(folder / "generic.osim")
    theirs, scales = opensim.Model(str(folder / "generic.osim")), opensim.ScaleSet()
    for body, own in factors.items():
        scale = opensim.Scale()
        scale.setSegmentName(body)
        scale.setScaleFactors(opensim.Vec3(*own))
        scales.cloneAndAppend(scale)
    theirs.scale(theirs.initSystem(), scales, preserve, mass or -1.0)
    return as_opensim_has_it(theirs, folder)


def check(ours, theirs, tolerance):
    """Splines come back from OpenSim with six digits; all else must be within `tolerance`."""
    ours, theirs = physical(ours), physical(theirs)
    assert differences(ours, theirs, max(tolerance, PRINTED)) == []
    assert [line for line in differences(ours, theirs, tolerance) if "function" not in line] == []


def uneven(model, spread=0.15):
    chance = np.random.default_rng(1)
    return {body.name: tuple(1 + chance.uniform(-spread, spread, 3)) for body in model.bodies}


@pytest.mark.parametrize(("preserve", "mass"), [(False, None), (True, None), (False, 9), (True, 9)])
def test_every_component(preserve, mass, tmp_path):
    model = specimen()
    model = replace(model, forces=tuple(each for each in model.forces if each.name != "cable"))
    factors = uneven(model) | {"Pin": (1.2,) * 3, "ground": (0.9, 1.0, 1.1)}
    ours = scale_as_opensim(model, factors=factors, preserve_mass_distribution=preserve, mass=mass)
    check(ours.model, opensim_scaled(model, factors, preserve, mass, tmp_path), SCALING)


@pytest.mark.parametrize("wraps", [False, True])
def test_the_arm(wraps, tmp_path):
    model = br.load_model("arm") if wraps else br.load_model("arm").without_wraps()
    theirs = opensim_scaled(model, uneven(model), False, None, tmp_path)
    ours = scale_as_opensim(model, factors=uneven(model)).model
    check(ours, theirs, WRAPPED_SCALING if wraps else SCALING)


def test_a_shoulder_whose_loop_must_close_again(tmp_path):
    file = data_file("opensim-core/ID/ThoracoscapularShoulderModel.osim")
    model = br.load_model(file).without_wraps()
    factors = uneven(model, 0.05)
    ours = scale_as_opensim(model, factors=factors).model
    check(ours, opensim_scaled(model, factors, False, None, tmp_path), SCALING)


@pytest.mark.parametrize("factor", [1.1, 0.9])
@pytest.mark.parametrize(("links", "play"), [(2, 3.0), (3, 3.0), (3, 0.05)])
def test_a_chain_whose_tip_is_tied_to_the_ground(links, play, factor, tmp_path):
    names, tip = [f"link{index}" for index in range(links)], (0.0, -0.3, 0.0)
    parents = [Frame(), *(Frame(name, (Offset(tip),)) for name in names)]
    bend = {"default_value": 0.5, "range": (0.5 - play, 0.5 + play), "clamped": True}
    joints = (
        Joint(f"{name}_pin", "Pin", parent, Frame(name), (Coordinate(f"{name}_q", **bend),))
        for name, parent in zip(names, parents, strict=False)
    )
    points = tuple(PathPoint(name, Frame(name), (0.03, -0.1, 0.0)) for name in names[:2])
    chain = br.Model(
        "chain",
        tuple(Body(name, 1.0, inertia=(0.01, 0.01, 0.01, 0, 0, 0)) for name in names),
        tuple(joints),
        forces=(Thelen2003Muscle(name="muscle", path=GeometryPath(points)),),
    )
    place = tuple((br.body_poses(chain, [0.5] * links)[-1] @ (*tip, 1)).tolist())
    tie = PointConstraint("tie", (Frame(), Frame(names[-1])), (place, tip))
    model, factors = replace(chain, constraints=(tie,)), dict.fromkeys(names, (factor,) * 3)
    ours = scale_as_opensim(model, factors=factors).model
    check(ours, opensim_scaled(model, factors, False, None, tmp_path), WRAPPED_SCALING)


def test_the_gait_tutorial(tmp_path):
    folder = data_file("opensim-core/gait2354_pipeline")
    setup = folder / "gait2354_Setup_Scale.xml"
    scaler = read_object(setup).find("ModelScaler")
    model = br.load_model(folder / "gait2354_simbody.osim")
    ours = scale_as_opensim(
        br.with_marker_set(model, folder / "gait2354_Scale_MarkerSet.xml"),
        br.read_markers(folder / "subject01_static.trc"),
        pairs=read_measurements(scaler.find("MeasurementSet")),
        factors=read_scale_factors(scaler.find("ScaleSet")),
        mass=72.6,
        preserve_mass_distribution=True,
        start=1,
        end=2,
    )
    tool = opensim.ScaleTool(str(setup))
    theirs = tool.getGenericModelMaker().processModel(f"{folder}/")
    tool.getModelScaler().setPrintResultFiles(False)
    assert tool.getModelScaler().processModel(theirs, f"{folder}/", 72.6)
    check(ours.model, as_opensim_has_it(theirs, tmp_path), SCALING)
