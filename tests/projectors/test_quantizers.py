"""The quantizers against their formulas, written out again in NumPy."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pathways.projectors import quantizers
from pathways.projectors.network import ProjectorNetwork
from pathways.projectors.quantizers import ScalarQuantizer, VectorQuantizer
from pathways.projectors.settings import ProjectorSettings


def points(seed, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def started(size, start, **options):
    quantizer = VectorQuantizer(size, start.shape[1], **options)
    quantizer.start_from(start, torch.Generator().manual_seed(0))
    return quantizer


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(2, 40), st.integers(1, 30))
def test_vq_follows_its_moving_averages_picture_by_picture(seed, size, tokens):
    quantizer = started(size, points(seed, 100, 3))
    book = quantizer.codebook.double().numpy()
    n, sums = np.ones(size), book.copy()
    for picture in points(seed + 1, 5, tokens, 3):
        vectors, codes, loss = quantizer(picture)
        x = picture.double().numpy()
        nearest = np.linalg.norm(x[:, None] - book, axis=2).argmin(axis=1)
        assert codes.tolist() == nearest.tolist()
        np.testing.assert_allclose(vectors, book[nearest], atol=1e-5)
        assert float(loss) == pytest.approx(0.25 * ((x - book[nearest]) ** 2).mean(), rel=1e-4)
        chosen = np.eye(size)[nearest]
        n, sums = 0.99 * n + 0.01 * chosen.sum(axis=0), 0.99 * sums + 0.01 * chosen.T @ x
        book = sums / ((n + 1e-5) * n.sum() / (n.sum() + size * 1e-5))[:, None]
    np.testing.assert_allclose(quantizer.codebook, book, atol=2e-6)


def test_vq_passes_gradients_straight_through_and_stands_still_when_measuring():
    quantizer, x = started(8, points(0, 50, 4)).eval(), points(1, 10, 4).requires_grad_()
    before = quantizer.codebook.clone()
    vectors, codes, _ = quantizer(x)
    vectors.backward(points(2, 10, 4))
    assert torch.equal(x.grad, points(2, 10, 4))
    assert torch.equal(vectors, before[codes])
    assert torch.equal(quantizer.codebook, before)


def test_kmeans_ends_with_each_code_at_the_mean_of_its_points(monkeypatch):
    monkeypatch.setattr(quantizers, "DISTANCES_AT_ONCE", 100)
    cloud = points(0, 200, 2) + 1000  # far from the origin, where float32 distances would be noise
    quantizer = started(6, cloud).eval()
    codes = quantizer(cloud).codes
    assert codes.tolist() == (cloud[:, None] - quantizer.codebook).norm(dim=2).argmin(dim=1).tolist()
    means = torch.stack([cloud[codes == code].mean(dim=0) for code in range(6)])
    torch.testing.assert_close(quantizer.codebook, means, rtol=0, atol=1e-3)


def test_fewer_points_than_codes_each_get_their_own():
    cloud = points(0, 5, 3)
    assert torch.equal(started(12, cloud)(cloud).vectors, cloud)


def test_the_entropy_term_rewards_using_more_codes():
    book = 10 * torch.eye(4)
    even, collapsed = (float(started(4, book, entropy=0.1)(x).loss) for x in (book, book[[0, 0, 0, 0]]))
    assert (even, collapsed) == pytest.approx((-0.1 * np.log(4), 0), abs=1e-6)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.lists(st.integers(3, 9), min_size=1, max_size=6))
def test_fsq_is_the_original_formula(seed, levels):
    x = (2 * points(seed, 50, len(levels))).requires_grad_()
    vectors, codes, loss = ScalarQuantizer(levels)(x)
    vectors.sum().backward()
    sizes = np.array(levels)
    w, o = 0.999 * (sizes - 1) / 2, np.where(sizes % 2, 0, 0.5)
    tanh = np.tanh(x.detach().double().numpy() + np.tan(o / w))
    np.testing.assert_allclose(vectors.detach(), np.round(w * tanh - o) / (sizes // 2), atol=1e-6)
    np.testing.assert_allclose(x.grad, w * (1 - tanh**2) / (sizes // 2), atol=1e-5)
    assert len(codes.unique()) == len(vectors.unique(dim=0))
    assert loss == 0


def test_fsq_has_exactly_its_codes():
    assert ScalarQuantizer([4, 5, 3])(2 * points(0, 20_000, 3)).codes.unique().tolist() == list(range(60))


@pytest.mark.parametrize(
    ("name", "inner"), [("vq", 32), ("bottleneck", 32), ("fsq", 6), ("mlp", 4096), ("reverse", 8192)]
)
def test_the_default_sizes_are_the_papers(name, inner):
    with torch.device("meta"):
        network = ProjectorNetwork(ProjectorSettings(name=name), 1024, 4096)
    shapes = [tuple(weight.shape) for weight in network.parameters()]
    assert shapes == [(inner, 1024), (inner,), (4096, inner), (4096,)]
    assert isinstance(network.activation, torch.nn.GELU) == (name in ("mlp", "reverse"))
