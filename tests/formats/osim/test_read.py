import pickle

import pytest
from support.osim_text import (
    BODY,
    PENDULUM,
    ULNA,
    document,
    joint,
    loaded,
    model_file,
    muscle,
    objects,
    path,
)

import brachia as br
from brachia.engine.queries.poses import path_lengths
from brachia.model.functions import Multiplier, SimmSpline


def test_defaults_supply_only_what_an_object_lacks(tmp_path):
    defaults = "<Thelen2003Muscle><Af>0.3</Af><Flen>1.8</Flen></Thelen2003Muscle>"
    forces = objects("Force", muscle(inside="<Flen>1.5</Flen>"))
    (biceps,) = loaded(tmp_path, f"<defaults>{defaults}</defaults>{PENDULUM}{forces}").muscles
    assert (biceps.velocity_shape, biceps.max_lengthening_force) == (0.3, 1.5)


@pytest.mark.parametrize(
    "socket",
    [
        "<socket_parent_frame>/bodyset/ulna/tip</socket_parent_frame>",
        "<socket_parent_frame> ../../bodyset/ulna/tip </socket_parent_frame>",
        "<socket_parent_frame_connectee_name>../ulna/tip</socket_parent_frame_connectee_name>",
        "<connector_parent_frame_connectee_name>tip</connector_parent_frame_connectee_name>",
        """<connectors><Connector_PhysicalFrame_ name="parent_frame">
            <connectee_name>tip</connectee_name></Connector_PhysicalFrame_></connectors>""",
    ],
)
def test_every_spelling_of_a_socket(tmp_path, socket):
    tip = """<components><PhysicalOffsetFrame name="tip"><socket_parent>..</socket_parent>
        <translation>(0.1, 0.2, 0.3)</translation></PhysicalOffsetFrame></components></Body>"""
    markers = objects("Marker", f'<Marker name="m">{socket}</Marker>')
    (marker,) = loaded(tmp_path, PENDULUM.replace("</Body>", tip) + markers).markers
    assert marker.frame.body == "ulna"
    assert marker.on_body().location == (0.1, 0.2, 0.3)


def test_components_outside_the_sets_keep_their_paths(tmp_path):
    model = loaded(tmp_path, f"{ULNA}<components>{joint()}{muscle()}</components>")
    assert model.state_names[::2] == ("/elbow/elbow_q/value", "/biceps/activation")


def test_infinity_as_windows_wrote_it(tmp_path):
    model = loaded(
        tmp_path, PENDULUM + objects("Force", muscle(inside="<max_control>1.#INF00</max_control>"))
    )
    assert model.muscles[0].max_control == float("inf")


def test_repeated_names_are_numbered(tmp_path):
    model = loaded(tmp_path, PENDULUM + objects("Force", muscle(), muscle(), muscle()))
    assert model.muscle_names == ("biceps", "biceps_0", "biceps_1")


def test_a_couplers_scale_factor_is_part_of_its_function(tmp_path):
    coupler = """<CoordinateCouplerConstraint name="c"><scale_factor>2</scale_factor>
        <coupled_coordinates_function><SimmSpline><x>0 1</x><y>0 3</y></SimmSpline>
        </coupled_coordinates_function>
        <dependent_coordinate_name>wrist_q</dependent_coordinate_name>
        <independent_coordinate_names>elbow_q</independent_coordinate_names>
        </CoordinateCouplerConstraint>"""
    bodies = objects("Body", BODY.format("ulna"), BODY.format("hand"))
    joints = objects("Joint", joint(), joint("wrist", "/bodyset/ulna", "/bodyset/hand"))
    (constraint,) = loaded(tmp_path, bodies + joints + objects("Constraint", coupler)).constraints
    assert constraint.function == Multiplier(SimmSpline((0, 1), (0, 3)), 2)


def test_a_set_may_be_in_a_file_of_its_own(tmp_path):
    (tmp_path / "forces.xml").write_text(document(objects("Force", muscle())))
    model = loaded(tmp_path, PENDULUM + r'<ForceSet file="C:\lab\forces.xml"/>')
    (tmp_path / "forces.xml").unlink()
    model.save(tmp_path / "saved.osim")
    assert br.load_model(tmp_path / "saved.osim").muscle_names == ("biceps",)


CONE = f"""<Ground>{objects("WrapObject", '<WrapCone name="cone"/>')}</Ground>"""
PASSIVE, MUSCULAR = {"passive forces"}, {"paths", "actuation", "scaling"}
OBSTACLES = {
    "HuntCrossleyForce": (objects("Force", "<HuntCrossleyForce/>"), PASSIVE),
    "Band": (objects("Force", f"<Band>{path()}</Band>"), PASSIVE | {"scaling"}),
    "Delp1990Muscle_Deprecated": (objects("Force", muscle(kind="Delp1990Muscle")), MUSCULAR),
    "WrapCone": (CONE + objects("Force", muscle(wrap="cone")), MUSCULAR),
    "BodyActuator": (objects("Force", "<BodyActuator/>"), {"actuation"}),
    "ToyReflexController": (objects("Controller", "<ToyReflexController/>"), {"actuation"}),
    "RollingOnSurfaceConstraint": (
        objects("Constraint", "<RollingOnSurfaceConstraint/>"),
        {"kinematics"},
    ),
}


@pytest.mark.parametrize("kind", OBSTACLES)
def test_what_cannot_be_computed_blocks_only_what_it_changes(tmp_path, kind):
    inside, affects = OBSTACLES[kind]
    model = loaded(tmp_path, PENDULUM + inside)
    assert [(part.kind, part.affects) for part in model.unsupported] == [(kind, affects)]
    model.require(*{"kinematics", *PASSIVE, *MUSCULAR} - affects)
    with pytest.raises(br.InputError, match=kind):
        model.require(*affects)
    model.save(tmp_path / "saved.osim")
    assert br.load_model(tmp_path / "saved.osim") == model


SMOOTHING = """<GCVSpline name="function"><half_order>1</half_order><x>0 1 2</x><y>0 1 3</y>
    <error_variance>0.01</error_variance></GCVSpline>"""


@pytest.mark.parametrize(
    ("kind", "function"),
    [("StepFunction", '<StepFunction name="function"/>'), ("smoothing GCVSpline", SMOOTHING)],
)
def test_an_unknown_function_makes_its_joint_unsupported(tmp_path, kind, function):
    axis = f"""<SpatialTransform><TransformAxis name="rotation1"><coordinates>q</coordinates>
        {function}</TransformAxis></SpatialTransform>"""
    motor = '<CoordinateActuator name="motor"><coordinate>q</coordinate></CoordinateActuator>'
    joints = objects("Joint", joint(kind="Custom", inside=axis))
    model = loaded(tmp_path, ULNA + joints + objects("Force", motor))
    with pytest.raises(br.InputError, match=rf"elbow \({kind}\)"):
        model.require("kinematics")


def test_bystanders_and_disabled_forces_are_no_obstacle(tmp_path):
    off = "<appliesForce>false</appliesForce>"
    probes = objects("Probe", '<SystemEnergyProbe name="energy"/>')
    forces = objects("Force", muscle(inside=off), f'<Ligament name="l">{off}</Ligament>')
    model = loaded(tmp_path, PENDULUM + CONE + probes + forces)
    assert (model.unsupported, model.forces) == ((), ())
    model.save(tmp_path / "saved.osim")
    text = (tmp_path / "saved.osim").read_text()
    assert all(name in text for name in ("SystemEnergyProbe", "Ligament", "biceps", "WrapCone"))
    assert text.count(off) == 2


FAULTS = {
    "ulna: <mass> must hold a number, not '1,5'": ("<mass>1<", "<mass>1,5<"),
    "ulna: <inertia> must hold numbers": ("0.1 0.1 0.1 0 0 0", "0,1 0,1 0,1 0 0 0"),
    "elbow: there is no frame 'ulan'; choose from: ulna": ("ulna</socket_c", "ulan</socket_c"),
    "biceps: there is no wrap object 'bal'": ("<wrap_object>ball", "<wrap_object>bal"),
    "ball: there is no quadrant 'up'": ("<quadrant>X", "<quadrant>up"),
    "elbow_q: its default value, 0.0, is outside": (
        '_q"/>',
        '_q"><clamped>true</clamped><range>1 2</range></Coordinate>',
    ),
    "limit of 50,000 components": ("</Body>", "</Body>" + "<Body/>" * 50_000),
    "1,001 bodies; the limit is 1,000": ("</Body>", "</Body>" + BODY.format("b") * 1000),
}


@pytest.mark.parametrize("message", FAULTS)
def test_an_invalid_model_gets_one_line(tmp_path, message):
    ball = objects("WrapObject", '<WrapSphere name="ball"><quadrant>X</quadrant></WrapSphere>')
    biceps = muscle(inside="<optimal_fiber_length>0.3</optimal_fiber_length>", wrap="ball")
    valid = f"<Ground>{ball}</Ground>{PENDULUM}{objects('Force', biceps)}"
    assert loaded(tmp_path, valid).wrap_objects[0].quadrant == "+x"
    with pytest.raises(br.InputError, match=message) as caught:
        loaded(tmp_path, valid.replace(*FAULTS[message]))
    assert "model.osim" in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("message", "old", "new", "affects"),
    [
        ("ulna: mass cannot be negative", "<mass>1<", "<mass>-1<", PASSIVE),
        ("ulna: mass must be a finite number", "<mass>1<", "<mass>NaN<", PASSIVE),
        ("biceps: optimal_fiber_length must be positive", ">0.3<", ">0<", {"actuation"}),
        ("biceps: ball: radius cannot be negative", ">0.02<", ">-1<", {"actuation", "paths"}),
    ],
)
def test_a_parameter_stops_only_what_uses_it(tmp_path, message, old, new, affects):
    ball = objects("WrapObject", '<WrapSphere name="ball"><radius>0.02</radius></WrapSphere>')
    biceps = muscle(inside="<optimal_fiber_length>0.3</optimal_fiber_length>", wrap="ball")
    valid = f"<Ground>{ball}</Ground>{PENDULUM}{objects('Force', biceps)}"
    model = loaded(tmp_path, valid.replace(old, new)).with_locked("elbow")
    model.require(*{"kinematics", *PASSIVE, *MUSCULAR} - affects)
    for aspect in affects:
        with pytest.raises(br.InputError, match=message):
            model.require(aspect)


def test_placeholder_inertias_are_replaced_unless_kept(tmp_path):
    file = model_file(tmp_path, PENDULUM.replace("<mass>1<", "<mass>0.0001<"))
    model, kept = br.load_model(file), br.load_model(file, keep_inertias=True)
    assert model.bodies[0].inertia == pytest.approx((1e-6, 1e-6, 1e-6, 0, 0, 0))
    assert "ulna are placeholders" in model.notes[0]
    assert (kept.bodies[0].inertia[0], kept.notes) == (0.1, ())
    assert loaded(tmp_path, PENDULUM.replace("<mass>1<", "<mass>0.0011<")).notes == ()


def test_a_model_in_millimetres_is_refused(tmp_path):
    large = PENDULUM.replace("</mass>", "</mass><mass_center>0 -150 0</mass_center>")
    with pytest.raises(br.InputError, match="its lengths are in mm"):
        loaded(tmp_path, f"<length_units>mm</length_units>{large}")


def test_an_obstacle_of_no_size_bends_nothing(tmp_path):
    ball = objects("WrapObject", '<WrapSphere name="ball"><radius>0</radius></WrapSphere>')
    biceps = muscle(wrap="ball").replace("</wrap_object>", "</wrap_object><range>1.0 2.0</range>")
    model = loaded(tmp_path, f"<Ground>{ball}</Ground>{PENDULUM}{objects('Force', biceps)}")
    assert model.muscles[0].path.wraps[0].range == (1, 2)
    assert path_lengths(model, [0.0]) == pytest.approx([1.0])


@pytest.mark.parametrize("nan", ["NaN", "-nan(ind)", "-1.#IND", "1.#QNAN0"])
def test_a_marker_with_no_location_is_only_saved(tmp_path, nan):
    lost = f"""<Marker name="m"><socket_parent_frame>/ground</socket_parent_frame>
        <location>{nan} {nan} {nan}</location></Marker>"""
    model = loaded(tmp_path, PENDULUM + objects("Marker", lost))
    model.save(tmp_path / "saved.osim")
    assert (model.markers, br.load_model(tmp_path / "saved.osim").disabled[0].name) == ((), "m")


def test_contact_can_be_left_out_and_keeps_its_tags(tmp_path):
    parameters = "<HuntCrossleyForce::ContactParametersSet/>"
    touch = f'<HuntCrossleyForce name="touch">{parameters}</HuntCrossleyForce>'
    model = loaded(tmp_path, PENDULUM + objects("Force", touch, muscle()))
    with pytest.raises(br.InputError, match="--leave-out contact"):
        model.require("passive forces")
    with pytest.raises(br.InputError, match="choose from: touch"):
        model.without("tuch")
    model.without("contact", "biceps").save(tmp_path / "saved.osim")
    saved = br.load_model(tmp_path / "saved.osim")
    assert (saved.unsupported, saved.forces) == ((), ())
    assert parameters.encode() in saved.document


@pytest.mark.parametrize("version", [40000, 40600])
def test_a_controllers_file_becomes_its_functions(tmp_path, version):
    br.Table([0, 1], ("biceps",), [[0.1], [0.5]]).write(tmp_path / "controls.sto")
    script = "<PrescribedController><controls_file>controls.sto</controls_file>"
    inside = objects("Force", muscle()) + objects("Controller", f"{script}</PrescribedController>")
    model = loaded(tmp_path, PENDULUM + inside, version)
    (tmp_path / "controls.sto").unlink()
    model.save(tmp_path / "saved.osim")
    (controller,) = br.load_model(tmp_path / "saved.osim").controllers
    assert (controller.actuators, controller.functions[0].y) == (("biceps",), (0.1, 0.5))
    assert "controls_file" in loaded(tmp_path, PENDULUM + inside).unsupported[0].kind


def test_frames_in_a_circle_are_refused(tmp_path):
    frame = """<frames><PhysicalOffsetFrame name="f"><socket_parent>../f</socket_parent>
        </PhysicalOffsetFrame></frames>"""
    with pytest.raises(br.InputError, match="does not lead back to a body"):
        loaded(tmp_path, ULNA + objects("Joint", joint(parent="f", inside=frame)))


def test_other_files_are_named_for_what_they_are(tmp_path):
    (tmp_path / "setup.xml").write_text(document("<ScaleTool/>"))
    with pytest.raises(br.InputError, match="holds <ScaleTool>, not <Model>"):
        br.load_model(tmp_path / "setup.xml")
    with pytest.raises(br.InputError, match="older than 10901"):
        loaded(tmp_path, PENDULUM, version=10600)


def test_a_model_can_be_pickled(tmp_path):
    model = loaded(tmp_path, PENDULUM)
    copy = pickle.loads(pickle.dumps(model))
    assert (copy, copy.document) == (model, model.document)
