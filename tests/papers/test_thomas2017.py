import shutil
from dataclasses import replace

import numpy as np
import pytest
from support.browser import chromium, opened
from support.command import brachia

import brachia as br
from brachia.papers.thomas2017 import experiments as thomas2017
from brachia.papers.thomas2017.networks import Split, paper_network
from brachia.papers.thomas2017.samples import biceps_heads, record_subjects
from brachia.workflow.summary import read_summary


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thomas")
    ran = brachia("reproduce", "thomas2017", "-o", folder, "--json")
    assert ran.status == 0, ran.err
    return folder, ran.json


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    record_subjects(folder, seed=1)
    return folder


def test_the_study_runs_on_fifteen_different_subjects_called_synthetic(reproduced):
    _, summary = reproduced
    assert (summary["synthetic"], summary["subjects"]) == (True, 15)
    assert "synthetic" in summary["notes"][0]
    for key in ("mass_kg", "end_s"):
        values = [row[key] for row in summary["trials"]]
        assert max(values) > 1.5 * min(values)
    assert max(row["tracking_rms_deg"] for row in summary["trials"]) < 0.2
    thirds = sum(row["end_s"] for row in summary["trials"]) / 0.03
    assert thirds <= summary["samples"] <= thirds + 20


def test_the_published_split_and_its_empty_validation(reproduced):
    _, summary = reproduced
    published, few = (summary["readings"][name] for name in ("published", "15_samples"))
    assert published["validation_samples"] == summary["samples"] // 20
    assert np.shape(published["validation_rmse_by_epoch"]) == (21, 3)
    assert (np.array(published["training_rmse"]) < published["untrained_rmse"]).all()
    assert (few["training_samples"], few["validation_samples"]) == (15, 0)
    assert (few["validation_error"], few["validation_rmse"]) == ([0] * 3, [None] * 3)


def test_only_the_tuned_networks_beat_the_mean_on_unseen_subjects(reproduced):
    mean, paper, tuned, informed = map(np.array, reproduced[1]["held_out_rmse"].values())
    np.testing.assert_allclose(paper, mean, rtol=0.1)
    assert (tuned < 0.5 * mean).all()
    assert (informed < 0.5 * mean).all()


def test_the_report_draws(reproduced):
    with chromium() as browser, opened(browser, reproduced[0] / "report.html") as page:
        assert page.locator(".js-plotly-plot").count() == 6
        text = page.inner_text("body")
    assert all(words in text for words in ("Table 3", "Table 4", "Table 5", "15 synthetic"))
    assert "NOT REPRODUCED\tThe network approximates the simulation" in text


@pytest.mark.parametrize("averaged", [False, True])
def test_an_epoch_is_back_propagation_as_written_out_by_hand(averaged):
    x, y = np.random.default_rng(0).random((2, 8, 3))
    split = Split(x, y, np.ones(8, bool))
    layers = np.random.default_rng(5).uniform(0, 1, (4, 4, 3))  # the last row of each is its bias

    def outputs(sample):
        found = [sample]
        for layer in layers:
            found.append(1 / (1 + np.exp(-np.append(found[-1], 1) @ layer)))
        return found

    inputs, targets = split.normalised()
    for row in np.random.default_rng([5, 0]).permutation(8):
        found = outputs(inputs[row])
        back = found[-1] - targets[row]
        for index in reversed(range(4)):
            delta = back * found[index + 1] * (1 - found[index + 1])
            back = layers[index, :3] @ delta / (3 if averaged else 1)
            layers[index] -= 0.5 * np.outer(np.append(found[index], 1), delta)
    expected = split.output_range.restored(np.array([outputs(each)[-1] for each in inputs]))
    fit = paper_network(split, 5, averaged=averaged, epochs=1)
    np.testing.assert_allclose(fit.predicted, expected, atol=1e-6)


def test_held_out_samples_leave_no_trace_in_training():
    x, y = np.random.default_rng(0).random((2, 20, 3))
    training, far = np.arange(20) < 15, np.where(np.arange(20) < 15, 1, 100)[:, None]
    near, wild = (paper_network(Split(x * k, y * k, training), 0, epochs=1) for k in (1, far))
    np.testing.assert_array_equal(near.predicted[training], wild.predicted[training])


def test_a_user_s_folder_with_one_subject_and_a_broken_trial(tmp_path):
    lab = tmp_path / "lab"
    for number in (1, 2):
        markers = br.synthetic_recording(seed=number).markers
        markers.between(end=0.5).with_up("z").write(lab / f"lift{number}.c3d")
    (lab / "broken.trc").write_text("not markers")
    ran = brachia("reproduce", "thomas2017", "--data", lab, "-o", tmp_path / "out", "--json")
    summary = ran.json
    assert (ran.status, summary["synthetic"], summary["held_out_unit"]) == (1, False, "trial")
    assert summary["problems"][0].startswith("lab/broken is left out")
    assert "sha256" in summary["inputs"]["lab/lift1 trial"]
    assert "synthetic subject" not in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_one_short_trial_is_trained_on_with_nothing_held_out(recordings, tmp_path, monkeypatch):
    monkeypatch.setitem(thomas2017.READINGS, "100_epochs", {"epochs": 2})
    shutil.copytree(recordings / "synthetic01", tmp_path / "lab")
    (tmp_path / "lab" / "other.trc").write_text("never read")
    (tmp_path / "own.toml").write_text('end = 0.3\n[trials]\n"flex*" = { condition = "lifting" }')
    br.load_model("arm").save(tmp_path / "arm.osim")
    text = (tmp_path / "arm.osim").read_text("utf-8").replace("r_elbow_flex", "bend")
    (tmp_path / "arm.osim").write_text(text.replace("BICshort", "bic_b"), "utf-8")
    ran = brachia(
        *("reproduce", "thomas2017", "--data", tmp_path / "lab", "-o", tmp_path / "out"),
        *(
            "--config",
            tmp_path / "own.toml",
            "--trials",
            "lifting",
            "--model",
            tmp_path / "arm.osim",
        ),
    )
    assert "the short head is bic_b" in ran.out
    assert ran.status == 0, ran.err
    assert "nothing is held out" in ran.out
    assert read_summary(tmp_path / "out")["samples"] == 11  # every 30 ms, to the file's end time


@pytest.mark.parametrize(
    ("names", "long", "short"),
    [
        ("BIC_brevis BIC_long TRIlong", "BIC_long", "BIC_brevis"),
        ("bic_l bic_b_1 bic_b_2", "bic_l", "bic_b_1 bic_b_2"),
        ("BIClong_l BICshort_l BIClong_r BICshort_r", "BIClong_r", "BICshort_r"),
        ("biceps_l biceps_r biceps_femoris", "biceps_r", "biceps_r"),
    ],
)
def test_the_heads_of_biceps_are_found_by_name(arm, names, long, short):
    model = replace(arm, forces=tuple(replace(arm.muscles[0], name=n) for n in names.split()))
    assert biceps_heads(model) == (long.split(), short.split())


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--data", "nowhere", "is not a folder"),
        ("--model", "planar", "needs a biceps"),
        ("--trials", "drinking", "there are flexion"),
        ("--config", "own.toml", "needs --data"),
    ],
)
def test_bad_input_is_refused(option, value, cause, tmp_path):
    ran = brachia("reproduce", "thomas2017", option, value, "-o", tmp_path / "out")
    assert (ran.status, cause in ran.err, (tmp_path / "out").exists()) == (2, True, False)
