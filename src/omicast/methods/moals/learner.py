"""The multi-task variational autoencoder as a learner."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from omicast.arrays import Array, at_random
from omicast.cohort.data import Data
from omicast.cohort.outcome import Outcome
from omicast.errors import InputError
from omicast.methods.moals.network import Network
from omicast.methods.moals.phases import Labels, Phases, Profiles
from omicast.methods.moals.span import Span
from omicast.methods.moals.tasks import TASKS
from omicast.stats.folds import inner_folds
from omicast.stats.losses import regression_targets
from omicast.stats.ridge_paths import least_squares_path, principal_coordinates
from omicast.steps.base import Learner, Prediction
from omicast.steps.device import restored, training, weights_of
from omicast.steps.joint import Head, JointLearner
from omicast.steps.training import Schedule

INPUT_LENGTH = 3.0
"""Of a typical sample's inputs, whatever their number, so that one learning rate serves every cohort."""
INNER_FOLDS = 5
PENALTIES = np.logspace(1.25, -1.25, 11)
"""In units of the inputs' total variance."""
MOST_PROBED = 2000
"""The best penalty barely depends on the number of samples."""
MOST_AXES = 2500
"""Finding each member's axes is cubic in their number, and beyond this takes longer than training on the features."""
CHUNK = 256


@dataclass
class MultiTaskVae(JointLearner):
    """Expects centred features with a total variance of 1.

    Each member leaves out its own slice of the donors, on which the outputs are then calibrated. A lone member
    learns from everyone.
    """

    name = "multi_task_vae"
    trusts_selection = True
    sizes: dict[str, Any]
    """The keyword arguments of `Network`."""
    schedule: dict[str, Any]
    """The fields of `Schedule`, but for the epochs."""
    epochs: Sequence[int]
    """Of each phase."""
    losses: dict[str, float]
    """The options of `Phases`."""
    reconstructed: int | None = None
    in_span: bool = True
    """Whether the first layer trains on the samples' principal axes."""
    noise: float = 1.0
    """A factor on each task's `ridge_noise`."""
    equal_priors: bool = False
    seed: int = 0
    tasks_: dict[str, dict[str, Any]] = field(default_factory=dict)
    weights_: dict[str, Array] = field(default_factory=dict)

    def fit_all(self, data: Data, outcomes: Sequence[Outcome]) -> dict[str, Learner]:
        x = INPUT_LENGTH * data.matrix()
        rotated, unrotate = (
            principal_coordinates(x.astype(np.float64)) if min(x.shape) <= MOST_AXES else (x, np.asarray)
        )
        noises = [self.noise and self.noise * ridge_noise(rotated, one, data.donors, self.seed) for one in outcomes]
        members = self.sizes["members"]
        slices = inner_folds(data.donors, outcomes[0].strata, max(members, INNER_FOLDS), self.seed) * (members > 1)
        rows = [slices[member % len(slices)][0] if slices else np.arange(len(data)) for member in range(members)]
        span = Span.of(rotated, unrotate, rows) if self.in_span and rotated.shape[1] <= MOST_AXES else None
        with training(self.seed):
            inputs = torch.as_tensor(span.inputs() if span else x).expand(members, -1, -1)
            labels = [Labels.of(one, data.donors, noise) for one, noise in zip(outcomes, noises, strict=True)]
            network = Network(inputs.shape[2], [len(one.task.offsets) for one in labels], **self.sizes)
            phases = Phases(inputs, Profiles.of(data, self.reconstructed, self.seed), labels, **self.losses)
            network = phases.run(network, list(map(torch.as_tensor, rows)), self.epochs, Schedule(0, **self.schedule))
            outputs = [head(network.embed(inputs)).double().numpy(force=True) for head in network.heads]
        if not all(np.isfinite(own).all() for own in outputs):
            raise InputError("The network of moals diverged. Lower its option 'rate'.")
        member_of = np.full(len(data), -1)
        for member, (_, left_out) in enumerate(slices[:members]):
            member_of[left_out] = member
        for task, own, outcome in zip((one.task for one in labels), outputs, outcomes, strict=True):
            if len(unseen := np.flatnonzero(outcome.known & (member_of >= 0))):
                task.calibrate(own[member_of[unseen], unseen], outcome.take(unseen), data.donors[unseen])
                if self.equal_priors and outcome.kind == "class":
                    task.offsets -= np.log(outcome.one_hot[unseen].sum(axis=0).clip(1))
            self.tasks_[outcome.name] = {"kind": outcome.kind, "state": vars(task)}
        self.weights_ = weights_of(network)
        first = self.weights_["first.weight"], self.weights_["first.bias"]
        weights, biases = span.on_features(*first) if span else first
        self.weights_ |= {"first.weight": INPUT_LENGTH * weights, "first.bias": biases}
        return {outcome.name: Head(outcome.name, self) for outcome in outcomes}

    def list_retained_values(self) -> list[str]:
        descriptions = super().list_retained_values()
        if any(task["kind"] == "survival" for task in self.tasks_.values()):
            descriptions.append(
                "quantiles of the training event times, some of them exact, as the edges of the intervals"
            )
        return descriptions

    def predict(self, data: Data, outcome: str = "") -> Prediction:
        outcome, network = outcome or next(iter(self.tasks_)), self._trained()
        head, saved = network.heads[list(self.tasks_).index(outcome)], self.tasks_[outcome]
        outputs = torch.cat([head(network.embed(x)).mean(0) for x in _chunks(data)])
        return TASKS[saved["kind"]](**saved["state"]).prediction(outputs.numpy())

    def importance(self, data: Data, outcome: Outcome) -> Array:
        """How far a feature moves the output: the size of the mean gradient times the feature's deviation."""
        network, x = self._trained(), next(_chunks(data.take(at_random(np.arange(len(data)), CHUNK))))
        sums = network.first(x.expand(network.members, -1, -1)).requires_grad_()
        outputs = network.heads[list(self.tasks_).index(outcome.name)](network.mean(network.hidden(sums))).mean((0, 1))
        outputs = outputs - outputs.mean() if outcome.kind == "class" else outputs.mean(0, keepdim=True)
        in_sums = torch.stack([torch.autograd.grad(one, sums, retain_graph=True)[0].sum(1) for one in outputs], dim=-1)
        gradients = (network.first.weight @ in_sums).sum(0)
        return (gradients.abs().amax(-1) * x.square().mean(0).sqrt()).numpy()

    def exhibits(self, data: Data) -> dict[str, Any]:
        network = self._trained()
        return {"latent": torch.cat([network.embed(x)[0] for x in _chunks(data)]).float().numpy()}

    def _trained(self) -> Network:
        """In double precision, so that a sample's prediction does not depend on the size of its batch."""
        outputs = [len(task["state"]["offsets"]) for task in self.tasks_.values()]
        return restored(lambda: Network(1, outputs, **self.sizes), self.weights_).double()


def _chunks(data: Data) -> Iterator[Tensor]:
    return (x.double() for x in torch.from_numpy(data.matrix()).split(CHUNK))


def ridge_noise(x: Array, outcome: Outcome, donors: Array, seed: int) -> float:
    """The deviation of the input noise that suits an outcome.

    Noise of variance v on n samples acts as a ridge penalty of n * v (Bishop 1995), and the best penalty is cheap
    to find. Those of age and of survival can differ a hundredfold, so no one stopping time would serve both.
    """
    known = np.flatnonzero(outcome.known)
    rows = at_random(known, MOST_PROBED)
    x, donors, outcome = x[rows], donors[rows], outcome.take(rows)
    targets, penalties = regression_targets(outcome, donors), PENALTIES * np.square(x).sum(axis=1).mean()
    errors = np.zeros(len(penalties))
    for train, test in inner_folds(donors, outcome.strata, INNER_FOLDS, seed):
        for index, solution in enumerate(least_squares_path(x[train], targets[train], penalties)):
            errors[index] += np.square(x[test] @ solution[:-1] + solution[-1] - targets[test]).sum()
    return float(np.sqrt(penalties[errors.argmin()] / len(known)))
