import math

import pytest
import torch

from sketchmodel.bcsn.batches import Batch
from sketchmodel.bcsn.identity import IdentityHead
from sketchmodel.bcsn.network import Bcsn
from sketchmodel.bcsn.recipe import load_recipe
from sketchmodel.bcsn.similarity import similarity_loss, ssim
from sketchmodel.errors import BadRecipe


def losses_of(*overrides, recipe="tiny", pairs=3):
    settings = load_recipe(recipe, overrides)
    torch.manual_seed(0)
    network, frame = Bcsn(settings, people=5), settings.encoder.frame
    images = torch.rand(2 * pairs, 1, frame.height, frame.width) * 2 - 1
    return network, network.losses(
        Batch(images, torch.arange(pairs).repeat(2), pairs), settings.step3, 5
    )


def reached(network):
    return {
        name.split(".")[0] for name, weight in network.named_parameters() if weight.grad is not None
    }


def test_every_parameter_gets_a_gradient():
    network, terms = losses_of()
    sum(terms.values()).backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


@pytest.mark.parametrize(
    ("term", "parts"),
    [
        ("identity", {"encoder", "head"}),
        ("collaborative", {"encoder"}),
        ("photo similarity", {"encoder", "generators"}),
        ("sketch GAN", {"encoder", "generators"}),
        ("sketch discriminator", {"discriminators"}),
    ],
)
def test_each_loss_trains_only_its_own_parts(term, parts):
    network, terms = losses_of()
    terms[term].backward()
    assert reached(network) == parts


@pytest.mark.parametrize(
    ("override", "gone"),
    [
        (
            "synthesis.generators=['sketch']",
            {"photo similarity", "photo GAN", "photo discriminator"},
        ),
        ("step3.collaborative=0", {"collaborative"}),
        ("step3.identity=0", {"identity"}),
    ],
)
def test_each_ablation_is_a_setting(override, gone):
    assert losses_of()[1].keys() - losses_of(override)[1].keys() == gone


def test_the_paper_recipe_has_the_papers_sizes():
    network, terms = losses_of(recipe="paper", pairs=1)
    assert sum(weight.numel() for weight in network.encoder.parameters()) == pytest.approx(
        90e6, rel=0.01
    )
    assert network.generators["photo"].constant.shape == (1, 512, 32, 32)
    assert network.discriminators["photo"].layers(torch.zeros(1, 2, 256, 256)).shape == (
        1,
        1,
        16,
        16,
    )
    assert all(term.isfinite() for term in terms.values())


def test_adacos_adapts_its_scale_by_the_formula():
    head = IdentityHead(people=3, dimensions=2, scale=None, margin=0)
    start = math.sqrt(2) * math.log(2)
    assert head.scale == pytest.approx(start)
    head.loss(torch.tensor([[0.9, 0.5, 0.1]]), torch.tensor([0]))
    assert head.scale == pytest.approx(
        math.log(math.exp(start * 0.5) + math.exp(start * 0.1)) / 0.9
    )


def test_similarity_losses():
    picture = torch.rand(2, 1, 32, 32, generator=torch.Generator().manual_seed(0))
    dark, light = torch.full_like(picture, 0.2), torch.full_like(picture, 0.6)
    assert ssim(dark, light) == pytest.approx(0.2401 / 0.4001, abs=1e-3)
    assert ssim(picture, 1 - picture) < -0.9
    l1, structural, both = (similarity_loss(kind, picture, dark) for kind in ("l1", "ssim", "both"))
    assert both == pytest.approx(l1 + structural)
    assert similarity_loss("both", picture, picture) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("override", "cause"),
    [("step3.gann=1", "step3.gann"), ("start=base", "quotes"), ("step3.pairs=0", "needs pairs")],
)
def test_a_faulty_setting_is_named(override, cause):
    with pytest.raises(BadRecipe, match=cause):
        load_recipe("tiny", [override])
