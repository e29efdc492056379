"""IE-MOIF's options, its published protocol and its comparisons."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from omicast.methods.base import AS_PUBLISHED, INTAKE, PaperMethod, Protocol

if TYPE_CHECKING:
    from omicast.steps.pipeline import Pipeline

PAPER = {
    "depths": (9, 10, 11, 12),
    "width": 1024,
    "heads": 16,
    "mlp": 2048,
    "patches_per_side": 5,
    "shared_projection": True,
    "dropout": 0.1,
    "noise": 0.0,
    "mixing": 0.0,
    "rate": 5e-5,
    "weight_decay": 0.0,
    "averaging": 0.0,
    "epochs": 1000,
    "patience": 100,
}
MAX_FEATURES = 10_000
"""On one map. t-SNE compares each with every other."""
MAX_LAYERS_FOR_ALL_SUBSETS = 5
COMPARISONS = {
    "knn": "nearest neighbours on the selected features",
    "svm": "an RBF support vector machine on the selected features",
    "forest": "a random forest on the selected features",
    "boosting": "XGBoost on the selected features",
    "no_enhancement": "without the similarity network",
    "no_map": "two dense layers in place of the map and the transformers",
    "cnn": "a convolutional network in place of the transformers",
}


class IeMoif(PaperMethod):
    paper = PAPER
    outcome_kinds = ("class",)
    heavy = True
    networks = True
    importance_unit = "rise in squared error when masked"
    published = Protocol(
        AS_PUBLISHED,
        (
            *INTAKE,
            "unit_range",
            "similarity_fusion",
            "chi_square",
            "enhancement",
            "standardise",
            "feature_map",
        ),
        tuned_on_test=True,
        leak="chooses its features, builds its network and draws its map on all samples, and keeps the training "
        "epoch that scores best on the test samples",
    )

    features: int = Field(1000, ge=1, le=MAX_FEATURES)
    neighbours: PositiveInt = 20
    mu: float = Field(0.5, ge=0.1, le=2)
    rounds: int = Field(20, ge=0, le=1000)
    own_weight: float = Field(0.5, ge=0.5, le=1)
    projection: Literal["tsne", "umap"] = "tsne"
    channels: Literal["one", "per_layer"] = "one"
    depths: tuple[PositiveInt, ...] = Field((1, 1, 2, 2), min_length=1, max_length=32)
    width: PositiveInt = 32
    heads: PositiveInt = 2
    mlp: PositiveInt = 64
    patches_per_side: PositiveInt = 3
    shared_projection: bool = False
    dropout: float = Field(0.0, ge=0, lt=1)
    noise: float = Field(1.0, ge=0)
    mixing: float = Field(0.5, ge=0, le=0.5)
    rate: float = Field(5e-4, gt=0, le=0.1)
    weight_decay: float = Field(0.1, ge=0, le=5)
    averaging: float = Field(3.0, ge=0)
    batch: PositiveInt = 64
    epochs: PositiveInt = 80
    patience: PositiveInt = 10

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"'width' ({self.width}) must be a multiple of 'heads' ({self.heads})")
        return self

    def pipeline(self, variant: str, layers: Sequence[str], seed: int) -> Pipeline:
        from omicast.methods.iemoif.steps import build

        return build(self, variant, layer_subsets(layers).get(variant, tuple(layers)), seed)

    def comparisons(self, layers: Sequence[str]) -> dict[str, str]:
        subsets = {name: f"from {' and '.join(subset)} alone" for name, subset in layer_subsets(layers).items()}
        return COMPARISONS | subsets if self.compare else {}

    @property
    def threads(self) -> int:
        return 8 if self.width >= 256 else 1

    def memory_mb(self, samples: int) -> int:
        weights = sum(self.depths) * self.width * (4 * self.width + 2 * self.mlp)
        activations = sum(self.depths) * self.batch * self.patches_per_side**2 * (12 * self.width + 3 * self.mlp)
        return 1500 + (120 * samples * min(samples, 2000) + 28 * weights + 4 * activations) // 10**6

    def describe(self) -> str:
        projection = {"tsne": "t-SNE", "umap": "UMAP"}[self.projection]
        return (
            f"It followed IE-MOIF (Zhang et al. 2023, doi:10.1101/2023.06.07.23291110) with the {self.preset} "
            f"preset. Up to {self.features:,} features per layer were chosen by chi-square, enhanced through a fused "
            f"similarity network of the training samples (K = {self.neighbours}, mu = {self.mu:g}, {self.rounds} "
            f"rounds) and arranged on a grid by {projection} and linear assignment. {len(self.depths)} vision "
            f"transformers of depths {', '.join(map(str, sorted(self.depths)))} and width {self.width} voted with "
            "their probabilities; training stopped early on slices of the training samples."
        )


def layer_subsets(layers: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Every proper subset of the layers; of many layers, each alone and all but each."""
    few = len(layers) <= MAX_LAYERS_FOR_ALL_SUBSETS
    sizes = range(1, len(layers)) if few else (1, len(layers) - 1)
    return {f"only_{'+'.join(subset)}": subset for size in sizes for subset in combinations(sorted(layers), size)}
