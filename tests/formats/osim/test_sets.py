import numpy as np
import pytest
from support.data import data_file
from support.osim_text import document, objects
from support.tolerances import EXACT

import brachia as br
from brachia.formats.osim import read_ik_tasks, read_measurements, read_scale_factors
from brachia.model.functions import Constant, GcvSpline, PiecewiseLinear
from brachia.model.tasks import CoordinateTask, MarkerTask, Measurement


def written(folder, text):
    (folder / "set.xml").write_text(text)
    return folder / "set.xml"


def test_a_marker_set_updates_and_adds(tmp_path):
    markers = (
        f'<Marker name="{name}"><body> r_humerus </body><location>1 2 3</location></Marker>'
        for name in ("r_acromion", "new")
    )
    file = written(tmp_path, document(objects("Marker", *markers), 20302))
    model = br.with_marker_set(br.load_model("arm"), file)
    assert model.marker_names == ("r_humerus_epicondyle", "r_radius_styloid", "r_acromion", "new")
    assert (model.markers[2].frame.body, model.markers[2].location) == ("r_humerus", (1, 2, 3))
    assert br.with_marker_set(model, file, replace=True).marker_names == ("r_acromion", "new")
    with pytest.raises(br.InputError, match=r"set\.xml: r_acromion: there is no frame 'r_humerus'"):
        br.with_marker_set(br.load_model("planar"), file)


def test_a_force_set_of_the_oldest_kind(tmp_path):
    file = written(
        tmp_path,
        """<ActuatorSet><defaults><GeneralizedForce><max_control>5</max_control></GeneralizedForce>
        </defaults><objects><GeneralizedForce name="reserve"><coordinate>r_elbow_flex</coordinate>
        </GeneralizedForce><BodyActuator name="odd"/></objects></ActuatorSet>""",
    )
    arm = br.load_model("arm")
    model = br.with_force_set(arm, file)
    assert model.forces[:-1] == arm.forces
    assert (model.forces[-1].coordinate, model.forces[-1].max_control) == ("r_elbow_flex", 5)
    assert [part.name for part in model.unsupported] == ["odd"]
    assert br.with_force_set(arm, file, replace=True).control_names == ("reserve",)


def test_ik_tasks(tmp_path):
    tasks = objects(
        "IKTask",
        '<IKMarkerTask name="a"><weight>10</weight></IKMarkerTask>',
        '<IKMarkerTask name="b"><apply>False</apply></IKMarkerTask>',
        '<IKCoordinateTask name="c"><weight>2</weight></IKCoordinateTask>',
        '<IKCoordinateTask name="d"><value_type>from_file</value_type></IKCoordinateTask>',
        """<IKCoordinateTask name="e"><value_type> manual_value </value_type><value>0.5</value>
        </IKCoordinateTask>""",
    )
    assert read_ik_tasks(written(tmp_path, tasks)) == (
        MarkerTask("a", 10),
        CoordinateTask("c", 2, "default"),
        CoordinateTask("d", 0, "file"),
        CoordinateTask("e", 0, 0.5),
    )
    with pytest.raises(br.InputError, match="the weight of a cannot be -10"):
        read_ik_tasks(written(tmp_path, tasks.replace(">10<", ">-10<")))
    with pytest.raises(br.InputError, match="holds <IKTaskSet>, not <ScaleSet>"):
        read_scale_factors(tmp_path / "set.xml")


def test_measurements_and_factors(tmp_path):
    pairs = objects("MarkerPair", "<MarkerPair><markers> a b </markers></MarkerPair>")
    bodies = objects("BodyScale", '<BodyScale name="ulna"><axes> X Z </axes></BodyScale>')
    text = objects("Measurement", f'<Measurement name="m">{pairs}{bodies}</Measurement>')
    expected = Measurement("m", (("a", "b"),), (("ulna", "xz"),))
    assert read_measurements(written(tmp_path, text)) == (expected,)
    scale = "<Scale><scales>1 2 3</scales><segment> ulna </segment></Scale>"
    assert read_scale_factors(written(tmp_path, objects("Scale", scale))) == {"ulna": (1, 2, 3)}


def loads_file(folder, rows, force="f_", body="/bodyset/forearm", data=r"C:\lab\push.sto"):
    time = np.arange(rows) / 10
    values = np.sin(np.outer(time + 1, np.arange(1, 7)))
    br.Table(time, ("f_x", "f_y", "f_z", "px", "py", "pz"), values).write(folder / "push.sto")
    load = f"""<ExternalLoads><objects><ExternalForce name="push">
        <applied_to_body>{body}</applied_to_body><force_identifier>{force}</force_identifier>
        <point_identifier>p</point_identifier><torque_identifier/></ExternalForce></objects>
        <datafile>{data}</datafile></ExternalLoads>"""
    return written(folder, document(load))


@pytest.mark.parametrize(("rows", "kind"), [(1, Constant), (3, PiecewiseLinear), (9, GcvSpline)])
def test_external_loads_survive_saving(tmp_path, rows, kind):
    model = br.with_external_loads(br.load_model("planar"), loads_file(tmp_path, rows))
    load = model.forces[-1]
    assert (load.body, load.force_frame, load.point_frame) == ("forearm", "ground", "ground")
    assert {type(function) for function in load.force + load.point} == {kind}
    assert load.torque == (Constant(0),) * 3
    model.save(tmp_path / "saved.osim")
    assert br.load_model(tmp_path / "saved.osim").forces[-1] == load


def test_a_saved_load_pushes_as_opensims_own_does(tmp_path):
    from support.oracle import opensim

    file = loads_file(tmp_path, 9, body="forearm", data="push.sto")
    br.load_model("planar").save(tmp_path / "plain.osim")
    br.with_external_loads(br.load_model("planar"), file).save(tmp_path / "loaded.osim")
    plain, ours = (opensim.Model(str(tmp_path / name)) for name in ("plain.osim", "loaded.osim"))
    loads = opensim.ExternalLoads(str(file), True)
    plain.addModelComponent(loads)
    accelerations = []
    for model in (plain, ours):
        state = model.initSystem()
        state.setTime(0.137)
        model.realizeAcceleration(state)
        accelerations.append(state.getUDot().to_numpy().copy())
    assert np.abs(accelerations).min() > 1
    np.testing.assert_allclose(*accelerations, rtol=EXACT)


def test_faults_in_external_loads(tmp_path):
    planar = br.load_model("planar")
    with pytest.raises(br.InputError, match=r"push: three columns of push\.sto must start with"):
        br.with_external_loads(planar, loads_file(tmp_path, 5, force="g"))
    with pytest.raises(br.InputError, match="push: there is no body 'hand'"):
        br.with_external_loads(planar, loads_file(tmp_path, 5, body="hand"))


def test_real_set_files():
    def gait(name):
        return data_file(f"opensim-core/{name}")

    model = br.load_model(gait("Scale/gait2354_simbody.osim"))
    model = br.with_marker_set(model, gait("Scale/gait2354_Scale_MarkerSet.xml"))
    tasks = read_ik_tasks(gait("IK/gait2354_IK_Tasks.xml"))
    assert {task.name for task in tasks} <= {*model.marker_names, *model.coordinate_names}
    for folder in ("gait2354_pipeline", "ID"):
        loaded = br.with_external_loads(model, gait(f"{folder}/subject01_walk1_grf.xml"))
        assert [load.body for load in loaded.forces[-2:]] == ["calcn_r", "calcn_l"]
