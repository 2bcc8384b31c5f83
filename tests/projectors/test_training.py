import os
import pickle
import signal
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import torch
from filelock import FileLock

from pathways.errors import PathwaysError
from pathways.projectors.features import FeatureStore
from pathways.projectors.objective import Objective
from pathways.projectors.swap import untrained
from pathways.projectors.training import Training
from tests.projectors.support import NO_WANDB, history, load, plan, train, weights

KINDS = ["vq", "fsq", "mlp", "bottleneck"]
JOB = """
import pickle, sys
from pathways.projectors import training
from pathways.report.publication import WandbSettings
training.SAVE_SECONDS = 0
pickle.load(sys.stdin.buffer).ensure_trained(WandbSettings(mode="disabled"))
"""


def assert_alike(one, other):
    assert one.hash == other.hash
    torch.testing.assert_close(weights(one), weights(other), rtol=1e-4, atol=2e-5)
    pd.testing.assert_frame_equal(history(one), history(other), rtol=1e-4)


@pytest.mark.parametrize("name", KINDS)
def test_only_the_projector_changes_and_all_of_it_learns(tiny, tmp_path, name):
    training = Training(plan(tiny(), tmp_path, name).recipe)
    frozen = {key: value.clone() for key, value in training.model.network.state_dict().items()}
    training.run()
    torch.testing.assert_close(dict(training.model.network.state_dict()), frozen, rtol=0, atol=0)
    assert all(weight.grad is None for weight in training.model.network.parameters())
    initial = untrained(load(plan(tiny(), tmp_path, name))[1], training.settings).state_dict()
    assert not [key for key, value in training.network.state_dict().items() if torch.equal(value, initial[key])]


@pytest.mark.parametrize("name", ["vq", "fsq"])
def test_the_captions_gradient_crosses_the_quantizer(tiny, tmp_path, name):
    training = Training(plan(tiny(), tmp_path, name).recipe)
    training.run()
    picture, caption = training.recipe.captions[0]
    lesson = training.objective.lesson(training.store[picture], caption)
    training.objective.losses([lesson], [training.network.project(lesson.features).tokens]).backward()
    assert training.network.first.weight.grad.abs().amax(dim=1).min() > 0


@pytest.mark.parametrize("name", KINDS)
def test_the_loss_falls(tiny, tmp_path, name):
    """Each batch is all examples, so that the updates' losses compare."""
    losses = history(train(tiny(), tmp_path, name, updates=20, examples=2, batch_size=2, learning_rate=0.02))
    assert losses["caption_loss"].iloc[-1] < losses["caption_loss"].iloc[0] - 0.1


def test_the_schedule_is_sized_to_the_updates(tiny, tmp_path):
    rows = history(train(tiny(), tmp_path, updates=10, batch_size=3, micro_batch=1))
    assert rows["update"].tolist() == list(range(1, 11))
    cosine = (1 + torch.cos(torch.pi * torch.arange(8) / 8)) / 2
    assert (rows["learning_rate"] / 2e-4).tolist() == pytest.approx([0, 0.5, *cosine.tolist()], abs=1e-6)
    assert rows["codes_used"].between(2, 16).all()
    assert (rows["effective_codes"] <= rows["codes_used"]).all()


@pytest.mark.parametrize("name", ["vq", "mlp"])
def test_accumulation_equals_a_larger_batch(tiny, tmp_path, name):
    whole, parts = (train(tiny(), tmp_path / str(n), name, batch_size=5, micro_batch=n) for n in (5, 2))
    assert_alike(whole, parts)


def test_long_examples_make_smaller_passes(tiny, tmp_path, monkeypatch):
    passes, losses = [], Objective.losses
    monkeypatch.setattr(Objective, "losses", lambda it, some, rows: losses(it, passes.append(some) or some, rows))
    whole = train(tiny(), tmp_path / "whole", updates=1)
    (lessons,) = passes
    longest = len(lessons[-1].is_projected)
    for most, sizes in ((2 * longest + 1, [2, 2]), (longest - 1, [1, 1, 1, 1])):
        passes.clear()
        monkeypatch.setattr("pathways.projectors.training.TOKENS_PER_PASS", most)
        assert_alike(train(tiny(), tmp_path / str(most), updates=1), whole)
        assert (len(lessons), list(map(len, passes))) == (4, sizes)


def test_a_lone_update_is_not_spent_on_warming_up(tiny, tmp_path):
    assert history(train(tiny(), tmp_path, updates=1, warmup=0.9))["learning_rate"].tolist() == [2e-4]


def test_the_progress_bar_shows_a_collapse(tiny, tmp_path, capsys):
    used = history(train(tiny(), tmp_path))["codes_used"].iloc[-1]
    assert f"codes_used={used}]" in capsys.readouterr().err.splitlines()[-1]


def test_a_copy_that_torchrun_started_is_refused(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(Training, "__init__", lambda *_: pytest.fail("it would wait for the other copy"))
    with pytest.raises(PathwaysError, match=r"set projector\.processes"):
        train(tiny(), tmp_path)


def test_the_seed_decides_the_weights(tiny, tmp_path):
    first, again, other = (train(tiny(), tmp_path / str(i), seed=seed) for i, seed in enumerate([0, 0, 1]))
    torch.testing.assert_close(weights(first), weights(again), rtol=0, atol=0)
    assert not torch.allclose(weights(first)["first.weight"], weights(other)["first.weight"], atol=0.05)


def test_variants_share_the_vision_features(tiny, tmp_path, monkeypatch):
    train(tiny(), tmp_path, "vq")
    added, add = [], FeatureStore.add
    monkeypatch.setattr(FeatureStore, "add", lambda store, sight: add(store, added.append(sight) or sight))
    train(tiny(), tmp_path, "mlp")
    assert not added
    train(tiny(), tmp_path, "fsq", examples=8)
    assert len(added) == 2
    train(tiny(seed=1), tmp_path, "fsq")
    assert len(added) == 8


def test_a_job_computes_other_features_while_some_are_claimed(tiny, tmp_path):
    training = Training(plan(tiny(), tmp_path).recipe)
    store, pictures, left = training.store, training.pictures, []
    claim = FileLock(store._file(pictures[0]).parent / ".lock")

    def advance(_):
        left.append(store.missing(pictures))
        if left[-1] == pictures[:1]:
            claim.release()

    claim.acquire()
    store.fill(pictures, training.prompter, advance)
    assert left[-2:] == [pictures[:1], []]


def test_bfloat16_trains_float32_weights_much_as_float32_does(tiny, tmp_path):
    half, full = (train(tiny(), tmp_path, "bottleneck", dtype=dtype) for dtype in ("bfloat16", "float32"))
    assert {value.dtype for value in weights(half).values()} == {torch.float32}
    assert history(half)["loss"].tolist() == pytest.approx(history(full)["loss"].tolist(), rel=0.02)


def test_a_training_that_diverges_leaves_no_projector(tiny, tmp_path):
    projector = plan(tiny(), tmp_path, "mlp", learning_rate=1e30)
    with pytest.raises(PathwaysError, match="diverged"):
        projector.ensure_trained(NO_WANDB)
    assert not projector.trained


def test_the_model_is_freed_after_training(tiny, tmp_path, monkeypatch):
    networks, run = [], Training.run
    monkeypatch.setattr(Training, "run", lambda it: run(networks.append(weakref.ref(it.model.decoder)) or it))
    train(tiny(), tmp_path)
    assert [network() for network in networks] == [None]


def test_two_jobs_train_once(tiny, tmp_path, monkeypatch, capsys):
    projector, runs, run = plan(tiny(), tmp_path), [], Training.run
    monkeypatch.setattr(Training, "run", lambda training: run(runs.append(training) or training))
    with ThreadPoolExecutor() as pool:
        list(pool.map(projector.ensure_trained, [NO_WANDB] * 2))
    assert len(runs) == 1
    assert "Waiting for another process" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(("name", "batch_size"), [("vq", 5), ("mlp", 1)])
def test_two_processes_match_one(tiny, tmp_path, on_loopback, name, batch_size):
    """Neither batch divides evenly, and the second leaves a process without work."""
    one, two = (train(tiny(), tmp_path / str(n), name, batch_size=batch_size, processes=n) for n in (1, 2))
    assert '"processes": 2' in (two.folder / "config.json").read_text()
    assert_alike(one, two)


@pytest.mark.slow
def test_a_killed_training_resumes_to_the_same_weights(tiny, tmp_path, monkeypatch):
    plain, killed = train(tiny(), tmp_path / "plain", updates=40), plan(tiny(), tmp_path / "killed", updates=40)
    with subprocess.Popen([sys.executable, "-c", JOB], stdin=subprocess.PIPE) as job:
        job.stdin.write(pickle.dumps(killed))
        job.stdin.close()
        while job.poll() is None and not ((killed.folder / "history.csv").exists() and len(history(killed)) >= 10):
            time.sleep(0.01)
        os.kill(job.pid, signal.SIGKILL)
    assert not killed.trained
    updates, update = [], Training._update
    monkeypatch.setattr(Training, "_update", lambda training, batch: update(training, updates.append(batch) or batch))
    killed.ensure_trained(NO_WANDB)
    assert 0 < len(updates) <= 30
    torch.testing.assert_close(weights(killed), weights(plain), rtol=0, atol=0)
    pd.testing.assert_frame_equal(history(killed), history(plain), check_exact=True)
    assert not (killed.folder / "progress.pt").exists()
