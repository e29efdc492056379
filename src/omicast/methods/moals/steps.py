"""The steps of MOALS, in the paper's order, and what each comparison swaps out."""

from omicast.methods.moals.balance import BalanceLayers
from omicast.methods.moals.genotypes import ConvincingVariants
from omicast.methods.moals.learner import MultiTaskVae
from omicast.methods.moals.method import NO_SELECTION, Moals, Variant
from omicast.methods.moals.pathways import PathwayGenes
from omicast.steps.base import Transformer
from omicast.steps.intake import intake
from omicast.steps.joint import WithoutOutcomes
from omicast.steps.pipeline import Pipeline

MIN_BATCHES, MAX_BATCHES = 4, 24


def build(options: Moals, variant: Variant, seed: int) -> Pipeline:
    steps: list[Transformer] = [WithoutOutcomes(), *intake(seed, (variant.layer,) if variant.layer else ())]
    steps += [ConvincingVariants()]
    if variant.reduction:
        from omicast.methods.moals.comparisons import EachOutcome, Reduction

        steps += [BalanceLayers(by_evidence=False), Reduction(variant.reduction, seed)]
        return Pipeline(steps, EachOutcome(variant.model, seed))
    if variant.model != NO_SELECTION:
        steps += [PathwayGenes(options.pathway, options.clusters, options.fuzziness, options.fdr, seed)]
    batches = {"min_batches": MIN_BATCHES, "max_batches": MAX_BATCHES if options.preset == "compact" else None}
    learner = MultiTaskVae(
        options.model_dump(include={"members", "encoder", "latent", "head", "dropout"}),
        options.model_dump(include={"batch", "rate", "weight_decay", "averaging"}) | batches,
        options.epochs,
        options.model_dump(include={"kl_weight", "embedding_weight", "alpha"}),
        options.reconstructed,
        options.in_span,
        options.noise,
        options.priors == "equal",
        seed,
    )
    return Pipeline([*steps, BalanceLayers(by_evidence=options.layer_weights == "evidence")], learner)
