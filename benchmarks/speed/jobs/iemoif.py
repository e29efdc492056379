"""IE-MOIF on ROSMAP against plain vision transformers of the paper's size, on a CPU and on a GPU.

On a CPU, ours is the default preset from the tables to all five folds' predictions. The peer is the paper's shallowest
transformer alone, on a map that we drew for it. Training it out takes hours, so two batches are timed, and
scaled to the fewest epochs that the `paper` preset's early stopping allows. It therefore has no score to compare.

On a GPU, both train the preset's four transformers on each fold's map for the same epochs, one fold after another.
That row needs a torch with CUDA: `pip install .`, then `python -m benchmarks.speed gpu`.
"""

import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.speed.harness import Bench, Comparison, Unavailable

TINY = {"depths": (1, 2), "width": 32, "heads": 2, "mlp": 32, "rate": 1e-3}
GPU_EPOCHS = 30


def folds(path):
    from benchmarks.speed.cohorts import load

    design, data = load(path)
    (outcome,) = design.samples.outcomes.values()
    for split in design.splits.by_protocol["held_out"]:
        yield [(data.take(rows), outcome.take(rows)) for rows in (split.train, split.test)]


def write_maps(path, method, folder, count):
    """Each fold after the steps that draw its map: as our learner takes it, and as images."""
    mapped, images = [], []
    for (train, known), (test, truth) in list(folds(path))[:count]:
        pipeline = method.pipeline("default", train.names, 0)
        for step in pipeline.transformers:
            train, test = step.fit_transform(train, known), step.transform(test)
        mapped.append((pipeline.learner, train, known, test))
        side = -(-(train.cells.max() + 1) // method.patches_per_side) * method.patches_per_side
        pixels = np.zeros((len(train) + len(test), 1, side, side), np.float32)
        pixels[:, *train.cells.T] = np.vstack([train.matrix(), test.matrix()])
        images.append((pixels[: len(train)], known.codes, pixels[len(train) :], truth.codes))
    (folder / "mapped.pickle").write_bytes(pickle.dumps(mapped))
    (folder / "images.pickle").write_bytes(pickle.dumps(images))
    return [codes for *_, codes in images]


def mean_auc(truths, chances):
    from sklearn.metrics import roc_auc_score

    return np.mean([roc_auc_score(truth, own[:, 1]) for truth, own in zip(truths, chances, strict=True)])


def our_folds(path, options):
    from omicast.methods.iemoif.method import IeMoif

    return lambda: [
        IeMoif(**options).pipeline("default", train.names, 0).fit(train, known).predict(test).values
        for (train, known), (test, _) in folds(path)
    ]


def our_networks(gpu):
    from omicast.threads import GPU

    os.environ[GPU] = "1" * gpu
    fits = pickle.loads(Path("mapped.pickle").read_bytes())
    return lambda: [learner.fit(train, known).predict(test).values for learner, train, known, test in fits]


def plain_transformers(options, device, batches=None):
    """The members' mean probabilities in each fold. Like ours, a member does not train on a tenth of the fold."""
    import torch
    from torch import nn

    class Transformer(nn.Module):
        def __init__(self, depth, side):
            super().__init__()
            width, across = options["width"], options["patches_per_side"]
            self.patches = nn.Conv2d(1, width, side // across, side // across)
            self.token = nn.Parameter(torch.zeros(1, 1, width))
            self.position = nn.Parameter(torch.randn(across**2 + 1, width))
            sizes = width, options["heads"], options["mlp"], options["dropout"], "gelu"
            blocks = (nn.TransformerEncoderLayer(*sizes, batch_first=True, norm_first=True) for _ in range(depth))
            self.blocks, self.head = nn.Sequential(*blocks), nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2))

        def forward(self, x):
            tokens = torch.cat([self.token.expand(len(x), -1, -1), self.patches(x).flatten(2).mT], dim=1)
            return self.head(self.blocks(tokens + self.position)[:, 0])

    def member(depth, x, y, test):
        network = Transformer(depth, x.shape[-1])
        optimiser = torch.optim.Adam(network.parameters(), options["rate"], fused=True)
        for _ in range(options["epochs"]):
            for batch in (len(x) // 10 + torch.randperm(len(x) - len(x) // 10)).split(options["batch"])[:batches]:
                optimiser.zero_grad()
                nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
                optimiser.step()
        with torch.no_grad():
            return network.eval()(test).softmax(1).numpy(force=True)

    def work():
        torch.manual_seed(0)
        with torch.device(device):
            images = [list(map(torch.as_tensor, fold[:3])) for fold in pickle.loads(Path("images.pickle").read_bytes())]
            return [np.mean([member(depth, *fold) for depth in options["depths"]], axis=0) for fold in images]

    return work


def compact(bench: Bench) -> Comparison:
    from omicast.methods.iemoif.method import IeMoif

    path, paper = bench.cohort("rosmap"), IeMoif(preset="paper", **bench.size({}, TINY))
    write_maps(path, paper, bench.folder, 1)
    own = bench.time(our_folds, path, bench.size({}, {"epochs": 1}), runs=bench.size(2, 1))
    truths = [truth.codes for _, (_, truth) in folds(path)]
    options = paper.model_dump() | {"depths": [min(paper.depths)]}
    # The difference leaves out what is done once: building the network, and predicting.
    one, three = (bench.time_peer(plain_transformers, options | {"epochs": n}, "cpu", 1, runs=1) for n in (1, 3))
    batch, epochs = (three.seconds - one.seconds) / 2, paper.patience + 1
    batches = 0.9 * sum(map(len, truths)) * (len(truths) - 1) / paper.batch
    note = (
        f"Scaled: {batch:.1f} s a batch at depth {min(paper.depths)}, timed over two, times {batches:.1f} batches in "
        f"all folds and {epochs} epochs. Our AUC is {mean_auc(truths, own.answer):.3f}; the peer was not scored"
    )
    return Comparison(own, replace(three, seconds=batch * batches * epochs), None, note)


def on_gpu(bench: Bench) -> Comparison:
    import torch

    from omicast.methods.iemoif.method import IeMoif

    gpu = torch.cuda.is_available()
    if not gpu and not bench.tiny:
        raise Unavailable("no GPU")
    method = IeMoif(preset="paper", epochs=GPU_EPOCHS, **bench.size({}, TINY))
    truths = write_maps(bench.cohort("rosmap"), method, bench.folder, bench.size(None, 1))
    own = bench.time(our_networks, gpu, runs=2)
    peer = bench.time(plain_transformers, method.model_dump(), "cuda" if gpu else "cpu", runs=2)
    auc, their_auc = (mean_auc(truths, one.answer) for one in (own, peer))
    note = f"{torch.cuda.get_device_name() if gpu else 'CPU'}; AUC {auc:.3f} against its {their_auc:.3f}"
    return Comparison(own, peer, auc >= their_auc - 0.05, f"{note} after {GPU_EPOCHS} epochs")
