"""i-Modern's autoencoder on 335 simulated patients and 93,300 features, less those that its filters drop.

Both start from the same scaled matrix, stop on the same tenth of it, and are judged on a fifth of the cohort that
neither saw.
"""

import copy
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.speed.harness import Bench, Comparison

RATE = 1e-3


def ours():
    from omicast.methods.imodern.latent import Autoencoding

    def work():
        step, train, outcome, test = pickle.loads(Path("autoencoder.pickle").read_bytes())
        return np.square(Autoencoding.fit(step, train, outcome).reconstruct(test) - test).mean()

    return work


def plain_loop(options, slices):
    import torch
    from torch import nn

    def work():
        torch.manual_seed(0)
        x, test = map(torch.from_numpy, np.load("autoencoder.npz").values())
        (seen, unseen), (width,), latent = (x[rows] for rows in slices), options["hidden"], options["latent"]
        network = nn.Sequential(
            *(nn.Linear(x.shape[1], width), nn.BatchNorm1d(width), nn.Tanh(), nn.Dropout(options["dropout"])),
            *(nn.Linear(width, latent), nn.Tanh()),
            *(nn.Linear(latent, width), nn.Tanh(), nn.Dropout(options["dropout"]), nn.Linear(width, x.shape[1])),
        )
        optimiser, errors = torch.optim.Adam(network.parameters(), RATE, fused=True), []
        for epoch in range(options["epochs"]):
            network.train()
            for batch in torch.randperm(len(seen)).tensor_split(-(-len(seen) // options["batch"])):
                optimiser.zero_grad()
                nn.functional.mse_loss(network(seen[batch]), seen[batch]).backward()
                optimiser.step()
            with torch.no_grad():
                errors.append(nn.functional.mse_loss(network.eval()(unseen), unseen).item())
            if errors[-1] == min(errors):
                best = copy.deepcopy(network.state_dict())
            if epoch - np.argmin(errors) >= options["patience"]:
                break
        network.load_state_dict(best)
        return nn.functional.mse_loss(network(test), test).item()

    return work


def compare(bench: Bench) -> Comparison:
    from benchmarks.speed.cohorts import load
    from omicast.methods.imodern.latent import SLICES, Autoencoding
    from omicast.methods.imodern.method import IModern
    from omicast.simulate.risk_groups import PAPER_SIZED, write_risk_groups
    from omicast.stats.folds import inner_folds

    assays = {name: bench.size(assay, replace(assay, features=200, planted=8)) for name, assay in PAPER_SIZED.items()}
    design, data = load(write_risk_groups(bench.folder / "risk_groups/cohort.yaml", assays, patients=419))
    split, options = design.splits.by_protocol["held_out"][0], IModern()
    train, test = data.take(split.train), data.take(split.test)
    outcome = next(iter(design.samples.outcomes.values())).take(split.train)
    for step in options.pipeline("default", data.names, 0).transformers:
        if isinstance(step, Autoencoding):
            break
        train, test = step.fit_transform(train, outcome), step.transform(test)
    (bench.folder / "autoencoder.pickle").write_bytes(pickle.dumps((step, train, outcome, test.matrix())))
    np.savez(bench.folder / "autoencoder.npz", train.matrix(), test.matrix())
    slices = inner_folds(train.donors, np.zeros(len(train)), SLICES, 0)[0]
    own, peer = bench.time(ours, runs=3), bench.time_peer(plain_loop, options.model_dump(), slices, runs=1)
    note = f"Held-out error {own.answer:.4f} against its {peer.answer:.4f}, on {test.matrix().shape[1]:,} features"
    return Comparison(own, peer, own.answer <= 1.02 * peer.answer, note)
