"""The fast forms against plain linear algebra and a library's QP solver."""

import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal

from bench import synthesis_plain as plain
from sketchmodel.mrnf.blend import blend
from sketchmodel.mrnf.exemplars import Blending, Exemplars
from sketchmodel.mrnf.field import FieldShape, NeuralField
from sketchmodel.mrnf.patches import cut, join


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_fields_mean_and_likelihood_are_those_of_the_dense_gaussian():
    field = NeuralField(FieldShape(widths=(4, 6), neurons=3)).double()
    torch.nn.init.normal_(field.log_alpha)
    potentials = field(255 * torch.rand(1, 3, 250, 200).double())
    neurons, across, down = (each.double() for each in potentials)
    small = type(potentials)(neurons[..., :7, :9], across[:, :7, :8], down[:, :6, :9])
    precision, mean = plain.gaussian(field, small)
    sketch = torch.rand(1, 7, 9).double()
    dense = multivariate_normal(mean.ravel(), np.linalg.inv(precision.toarray()))

    fast = field.mean(small)

    np.testing.assert_allclose(fast[0].detach(), mean, atol=1e-9)
    assert field.log_likelihood(fast, sketch).item() == pytest.approx(dense.logpdf(sketch.ravel()))


def test_the_likelihood_reaches_every_parameter():
    field = NeuralField(FieldShape(widths=(4, 6)))
    means = field.mean(field(255 * torch.rand(1, 3, 250, 200)))
    field.log_likelihood(means, torch.rand(1, 250, 200)).backward()
    assert all(each.grad.abs().sum() > 0 for each in field.parameters())


@pytest.mark.parametrize("radius", [0, 3])
def test_a_full_shortlist_finds_what_trying_everything_finds(radius):
    pairs, target = torch.rand(7, 2, 75, 60), torch.rand(2, 75, 60)
    blending = Blending(candidates=3, shortlist=7, radius=radius)
    np.testing.assert_array_equal(
        Exemplars(pairs, blending).candidates(target),
        plain.search(pairs.numpy(), target.numpy(), blending),
    )


def test_a_short_shortlist_finds_the_pair_that_is_the_target():
    pairs = torch.rand(30, 2, 20, 25)
    found = Exemplars(pairs, Blending(candidates=1, shortlist=2)).candidates(pairs[17])
    torch.testing.assert_close(join(found[:, :, 0, 1]), pairs[17, 1])


@pytest.mark.parametrize(
    "changes", [{}, {"field_cost": None}, {"field_cost": None, "sketch_weight": 0}]
)
def test_the_blend_is_the_optimum_that_a_qp_solver_finds(changes):
    blending = Blending(iterations=400, **changes)
    candidates, target = 0.2 * torch.rand(4, 3, 5, 2, 10, 10), 0.2 * torch.rand(2, 25, 20)
    candidates += 0.1 * torch.randn(4, 3, 5, 2, 1, 1)
    solved = plain.blend(candidates.numpy(), target.numpy(), blending, tolerance=1e-8)
    np.testing.assert_allclose(
        blend(candidates, target, blending), join(torch.from_numpy(solved)), atol=1e-4
    )


def test_no_tensor_is_left_on_the_cpu_when_another_device_is_used():
    field, blending = NeuralField(FieldShape(widths=(4, 6))).to("meta"), Blending(iterations=1)
    means = field.mean(field(torch.empty(2, 3, 250, 200, device="meta")))
    candidates = Exemplars(means[None], blending).candidates(means)
    assert field.log_likelihood(means, means).is_meta
    assert blend(candidates, means, blending).shape == (250, 200)


def test_identical_candidates_blend_to_themselves():
    picture = torch.rand(2, 20, 15)
    candidates = cut(picture).permute(1, 2, 0, 3, 4)[:, :, None].repeat(1, 1, 4, 1, 1, 1)
    torch.testing.assert_close(
        blend(candidates, torch.rand(2, 20, 15), Blending(field_cost=None)), picture[1]
    )
