"""A model folder: `card.json` says what it is, `weights.safetensors` holds its steps. Neither is code."""

import hashlib
import json
from collections.abc import Container
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError

from omicast import __version__
from omicast.arrays import Array
from omicast.cohort.data import Data
from omicast.cohort.genotypes import KIND
from omicast.cohort.outcome import Outcome
from omicast.errors import InputError
from omicast.evaluation.design import Design
from omicast.evaluation.fingerprints import (
    DISCLOSURE,
    LayerFingerprints,
    TrainingMatches,
    fit_fingerprints,
    match_fingerprints,
)
from omicast.evaluation.fitting import fit_on_all, modelled
from omicast.evaluation.scale_references import ScaleReferences
from omicast.evaluation.trained_on import checksums, recognised
from omicast.methods.base import DEFAULT_VARIANT, Method
from omicast.methods.registry import METHODS, make_method
from omicast.steps.base import Step
from omicast.steps.pipeline import Pipeline
from omicast.storage import load_tree, save_tree

FORMAT_VERSION = 1
CARD, WEIGHTS = "card.json", "weights.safetensors"
ABOUT = ""
"""Where the weights hold a copy of the card and what describes the training samples; no outcome can have this name.
Models of omicast 0.1 lack it, and those of 0.2 lack its `fingerprints` and `scales`."""


@dataclass(frozen=True)
class Model:
    card: dict[str, Any]
    pipelines: dict[str, Pipeline]
    """By outcome."""
    trained_on: dict[str, list[str]] = field(default_factory=dict)
    """By outcome, the checksums of the samples that it was learned from."""
    fingerprints: dict[str, LayerFingerprints] = field(default_factory=dict)
    """By layer."""
    scales: ScaleReferences = field(default_factory=ScaleReferences)

    @classmethod
    def fit(cls, name: str, method: Method, data: Data, design: Design) -> Self:
        pipelines = fit_on_all(method, data, design)
        kept = dict.fromkeys(text for pipeline in pipelines.values() for text in pipeline.list_retained_values())
        card: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "omicast_version": __version__,
            "method": name,
            "options": method.model_dump(mode="json"),
            "description": method.describe(),
            "seed": design.seed,
            "outcomes": {
                outcome.name: {
                    "kind": outcome.kind,
                    "classes": outcome.classes,
                    "samples": int(outcome.known.sum()),
                }
                for outcome in modelled(method, design)
            },
            "layers": {key: {"kind": one.kind, "features": len(one.features)} for key, one in data.layers.items()}
            | {key: {"kind": KIND, "features": len(one.stored.variants)} for key, one in data.genotypes.items()},
            "keeps_training_values": list(kept),
        }
        is_known = {outcome: design.samples.outcomes[outcome].known for outcome in pipelines}
        trained_on = {outcome: checksums(pipeline, data, is_known[outcome]) for outcome, pipeline in pipelines.items()}
        fingerprints = fit_fingerprints(pipelines, data, is_known)
        if fingerprints:
            card["keeps_training_values"].append(DISCLOSURE)
        return cls(card, pipelines, trained_on, fingerprints, ScaleReferences.fit(pipelines, data))

    def unknown_outcome(self, name: str, samples: int) -> Outcome:
        """One of the model's outcomes, for samples that do not have it."""
        about = self.card["outcomes"][name]
        return Outcome(name, about["kind"], np.full(samples, np.nan), np.zeros(samples, bool), tuple(about["classes"]))

    def training_samples(self, data: Data) -> dict[str, Array]:
        """By outcome, which of these samples are no test of the model."""
        return self.match_training_samples(data).by_outcome

    def match_training_samples(self, data: Data) -> TrainingMatches:
        """Combine fingerprints and exact checksums, and extend each match to the other samples of its donor."""
        matches = match_fingerprints(self.fingerprints, self.pipelines, data)
        masks = {}
        for outcome, pipeline in self.pipelines.items():
            is_match = matches.by_outcome[outcome] | recognised(pipeline, data, self.trained_on.get(outcome, ()))
            masks[outcome] = np.isin(data.donors, data.donors[is_match])
        return replace(matches, by_outcome=masks)

    def save(self, folder: Path) -> None:
        seen: dict[int, int] = {}
        steps = {name: [_saved(step, seen) for step in pipeline.steps] for name, pipeline in self.pipelines.items()}
        about = {
            "card": json.loads(json.dumps(self.card)),
            "trained_on": self.trained_on,
            "fingerprints": {layer: fingerprints.to_tree() for layer, fingerprints in self.fingerprints.items()},
            "scales": self.scales.to_tree(),
        }
        save_tree({**steps, ABOUT: about}, folder / WEIGHTS)
        card = self.card | {"weights_sha256": _digest(folder / WEIGHTS)}
        (folder / CARD).write_text(json.dumps(card, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            card = _card(folder)
            saved, seen = load_tree(folder / WEIGHTS), list[Step]()
            about = saved.pop(ABOUT, {"card": card, "trained_on": {}})
            if about["card"] != card or saved.keys() != card["outcomes"].keys():
                raise InputError(f"{folder}: {CARD} was changed after the model was saved. Copy the folder again.")
            # Building the method imports its steps; the file itself can only name steps that are known by then.
            make_method(_known(card["method"], METHODS), {}).pipeline(DEFAULT_VARIANT, list(card["layers"]), 0)
            steps = {outcome: [_restored(step, seen) for step in own] for outcome, own in saved.items()}
            pipelines = {outcome: Pipeline(own[:-1], own[-1]) for outcome, own in steps.items()}
            fingerprints = {
                layer: LayerFingerprints.from_tree(tree) for layer, tree in about.get("fingerprints", {}).items()
            }
            scales = ScaleReferences.from_tree(about.get("scales", {}))
            model = cls(card, pipelines, about["trained_on"], fingerprints, scales)
            for outcome in pipelines:
                model.unknown_outcome(outcome, 0)
        except UnknownPart as error:
            raise InputError(
                f"{folder}: this model uses '{error}', which omicast {__version__} does not have. Upgrade omicast."
            ) from None
        except FileNotFoundError as error:
            raise InputError(
                f"{folder}: this is not a whole model folder, as it lacks {Path(error.filename).name}. Name a folder "
                "such as results/<cohort>/<method>/model."
            ) from None
        except OSError as error:
            raise InputError(f"{folder}: cannot read the model ({error.strerror}). Name the model's folder.") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, SafetensorError) as error:
            raise InputError(
                f"{folder}: this model is damaged ({type(error).__name__}: {str(error)[:100]}). Copy the folder again."
            ) from None
        return model


class UnknownPart(Exception):
    """A method or a step that a later release has added."""


def _known(name: str, names: Container[str]) -> str:
    if name not in names:
        raise UnknownPart(name)
    return name


def _card(folder: Path) -> dict[str, Any]:
    """Without its checksum, which the weights are checked against."""
    card = json.loads((folder / CARD).read_bytes())
    if card["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder}: this model has format {card['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade omicast."
        )
    if _digest(folder / WEIGHTS) != card.pop("weights_sha256"):
        raise InputError(f"{folder}: {WEIGHTS} is not the file that was saved with {CARD}. Copy the folder again.")
    return card


def _saved(step: Step, seen: dict[int, int]) -> dict[str, Any]:
    """A field may itself hold a step. A step that outcomes share is written once, and after that by its number."""
    if id(step) in seen:
        return {"same_as": seen[id(step)]}
    parts = {key: _saved(value, seen) for key, value in vars(step).items() if isinstance(value, Step)}
    seen[id(step)] = len(seen)
    return {"step": step.name, "state": {k: v for k, v in vars(step).items() if k not in parts}, "parts": parts}


def _restored(saved: dict[str, Any], seen: list[Step]) -> Any:
    if "same_as" in saved:
        return seen[saved["same_as"]]
    kind: Any = Step.named[_known(saved["step"], Step.named)]
    state = saved["state"] | {key: _restored(part, seen) for key, part in saved["parts"].items()}
    if missing := {one.name for one in fields(kind) if one.name.endswith("_")} - state.keys():
        raise KeyError(f"step '{kind.name}' lacks {sorted(missing)}")
    seen.append(kind(**state))
    return seen[-1]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
