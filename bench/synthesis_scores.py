"""How like the artist's sketches the synthetic ones are. All take (pictures, height, width)."""

# mypy: disable-error-code="import-untyped, import-not-found"

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import zscore
from skimage.measure import block_reduce
from skimage.metrics import structural_similarity
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import pairwise_distances_argmin

from bench.synthesis_plain import Array
from sketchmodel.images import Pixels

COMPONENTS = 300

People = NDArray[np.int64]
# Each holds the people who train the classifier, then those who test it.
Splits = Sequence[tuple[People, People]]
# (splits, probes): whether each drawn sketch found its own person first.
Hits = NDArray[np.bool_]


def ssim(real: Pixels, synthetic: Pixels) -> Array:
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    pairs = zip(real, synthetic, strict=True)
    return np.array([structural_similarity(*pair, data_range=255, **options) for pair in pairs])  # type: ignore[no-untyped-call]


@torch.inference_mode()
def vif(real: Pixels, synthetic: Pixels) -> Array:
    from pyiqa.archs.vif_arch import VIF

    measure = VIF()
    pairs = torch.from_numpy(np.stack([synthetic, real], 1))[:, :, None, None] / 255
    return np.array([measure(*pair.expand(-1, -1, 3, -1, -1)).item() for pair in pairs])


def recognise(real: Pixels, synthetic: Pixels, splits: Splits) -> dict[str, Hits]:
    """Drawn sketches are the probes, and synthetic ones the gallery."""
    pictures = np.stack([real, synthetic]).astype(np.float32)
    whole, heads = (_in_own_span(each) for each in (pictures, _heads(pictures)))
    hits = defaultdict(list)
    for training, test in splits:
        people = np.tile(training, 2)
        plain, eigen = (
            _fitted(PCA(COMPONENTS, svd_solver="full"), each, training) for each in (whole, heads)
        )
        discriminant = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.5)
        fisher = _fitted(discriminant, eigen, training, people)
        nearest = pairwise_distances_argmin(*plain[:, test])
        hits["plain PCA"].append(nearest == np.arange(len(test)))
        for name, codes in {"Eigenface": eigen, "Fisherface": fisher}.items():
            # Half-way whitening, so that the first few axes do not decide alone.
            evened = codes / np.sqrt(codes[:, training].std((0, 1)) + 1e-9)
            nearest = pairwise_distances_argmin(*evened[:, test], metric="cosine")
            hits[name].append(nearest == np.arange(len(test)))
    return {name: np.array(each) for name, each in hits.items()}


def _in_own_span(pictures: Array) -> Array:
    """A rotation to as many axes as pictures. It changes no result, and makes each PCA quick."""
    flat = pictures.reshape(2 * pictures.shape[1], -1)
    return np.asarray(np.linalg.qr(flat.T, mode="r")).T.reshape(*pictures.shape[:2], -1)


def _heads(pictures: Array) -> Array:
    """Without the margins, at half size, standardised."""
    heads = block_reduce(pictures[..., 40:230, 26:174], (1, 1, 2, 2), np.mean)  # type: ignore[no-untyped-call]
    return np.asarray(zscore(heads.reshape(*heads.shape[:2], -1), axis=2))


def _fitted(projection: Any, features: Array, training: People, labels: Any = None) -> Array:
    """Projects (drawn and synthetic, people, features), having learnt from some people."""
    projection.fit(np.concatenate(features[:, training]), labels)
    return np.stack([projection.transform(each) for each in features])
