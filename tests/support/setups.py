"""Set-up files for the tests, and OpenSim's own run of one."""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np

import brachia as br
from brachia.analysis.id import joint_torques
from brachia.analysis.motions.motion import smooth_motion
from brachia.formats.osim.setups.tools import read_tool
from support.data import data_file


def element(tag, name="", **settings):
    """XML, with a child for each setting. A list stands for the objects of a set."""
    held = {k: f"<objects>{''.join(v)}</objects>" for k, v in settings.items() if type(v) is list}
    inner = "".join(
        text if key == "objects" else f"<{key}>{text}</{key}>"
        for key, text in (settings | held).items()
    )
    return f'<{tag} name="{name}">{inner}</{tag}>'


def part(**settings):
    """The inside of a setting that has settings of its own."""
    return element("part", **settings).removeprefix('<part name="">').removesuffix("</part>")


def write_xml(path, tag, name="job", **settings):
    text = f'<OpenSimDocument Version="40000">{element(tag, name, **settings)}</OpenSimDocument>'
    path.write_text(text)
    return path


def writable_copy(folder, to):
    shutil.copytree(folder, to, copy_function=shutil.copyfile)
    to.chmod(0o700)
    return to


def run_in_opensim(setup, **changes):
    """With its results all in the file's own folder. It is rewritten if there are `changes`."""
    from lxml import etree

    from support.oracle import opensim

    setup = Path(setup)
    kind = read_tool(setup, {}).tag
    if kind != "ScaleTool":
        tree = etree.parse(setup)
        tool = next(each for each in tree.iter("{*}*") if each.tag.endswith("Tool"))
        for tag, text in ({"results_directory": "."} | changes).items():
            for setting in list(tool.iter(tag)) or [etree.SubElement(tool, tag)]:
                setting.text = str(text)
        tree.write(setup)
    with chdir(setup.parent):
        assert getattr(opensim, kind)(setup.name).run()
    return setup.parent


def both(setup, out, **changes):
    """Our tables and OpenSim's, by file name. The columns and units must be the same."""
    files = map(Path, br.run_setup(setup, out, changes)["files"])
    theirs, pairs = run_in_opensim(setup, **changes), {}
    for file in files:
        assert (theirs / file.name).is_file()
        if file.suffix in (".sto", ".mot"):
            ours, other = br.read_table(file), br.read_table(theirs / file.name)
            assert (set(ours.names), ours.in_degrees) == (set(other.names), other.in_degrees)
            ours = ours.between(other.time[0], other.time[-1])
            pairs[file.name] = ours.values, other.select(ours.names).resample(ours.time).values
    return pairs


def gait_errors(folder):
    """Scale, IK and ID of gait2354, each from OpenSim's last step: relative, degrees, of peaks."""
    theirs = writable_copy(data_file("opensim-core/gait2354_pipeline"), folder / "theirs")
    both(theirs / "gait2354_Setup_Scale.xml", folder)
    angles = both(theirs / "subject01_Setup_IK.xml", folder, accuracy=1e-9)[
        "subject01_walk1_ik.mot"
    ]
    both(theirs / "subject01_Setup_InverseDynamics.xml", folder)
    return _scale_error(folder, theirs), np.ptp(angles, axis=0).max(), _torque_error(folder, theirs)


def _scale_error(*folders):
    """OpenSim prints its factors with six digits, but centres of mass in full."""
    models = (br.load_model(folder / "subject01_scaledOnly.osim") for folder in folders)
    ours, theirs = (np.array([body.mass_center for body in each.bodies]) for each in models)
    return np.abs(ours[theirs != 0] / theirs[theirs != 0] - 1).max()


def _torque_error(our_folder, folder):
    """OpenSim resamples these uneven frames, and heel strike falls between them. So the torques
    that we wrote vouch for the same computation, which is then compared at OpenSim's times."""
    ours, theirs = (br.read_table(each / "inverse_dynamics.sto") for each in (our_folder, folder))
    model = br.load_model(folder / "subject01_simbody.osim")
    model = br.with_external_loads(model, folder / "subject01_walk1_grf.xml")
    motion = smooth_motion(model, br.read_table(folder / "subject01_walk1_ik.mot"), 6, None, None)
    again, at_theirs = (joint_torques(model, t, motion.at(t)) for t in (ours.time, theirs.time))
    assert np.allclose(ours.values, again)
    wanted = theirs.select(ours.names).values
    return (np.abs(at_theirs - wanted).max(axis=0) / np.abs(wanted).max(axis=0)).max()
