import numpy as np
import pytest
import torch
from building import classes, data_of
from torch import nn

from omicast.steps.ensemble import NetworkEnsemble
from omicast.steps.member_layers import Linear
from omicast.steps.networks import Encoder, VisionTransformers
from omicast.steps.training import Schedule, train


def test_an_encoder_computes_what_torchs_own_does():
    torch.manual_seed(0)
    ours, x = Encoder(2, 8, 2, 16, 0.0), torch.randn(2, 3, 5, 8)
    theirs = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True, norm_first=True)
    with torch.no_grad():
        theirs.self_attn.in_proj_weight.copy_(torch.cat([ours.query.weight[1], ours.key_value.weight[1]], dim=1).T)
        pairs = (theirs.self_attn.out_proj, ours.merge), (theirs.linear1, ours.expand), (theirs.linear2, ours.contract)
        for their_layer, our_layer in pairs:
            their_layer.weight.copy_(our_layer.weight[1].T)
            their_layer.bias.zero_()
    torch.testing.assert_close(ours(x, 5)[1], theirs(x[1]), atol=1e-5, rtol=1e-5)
    torch.testing.assert_close(ours(x, 1), ours(x, 5)[:, :, :1])


@pytest.mark.parametrize("shared", [True, False])
def test_members_have_their_own_depths_and_do_not_touch_each_other(shared):
    cells = np.column_stack([np.zeros(25, int), np.argwhere(np.ones((5, 5)))])
    sizes = {"width": 8, "heads": 2, "mlp": 8, "patches_per_side": 2, "shared_projection": shared, "dropout": 0.0}
    network = VisionTransformers(cells, 2, depths=(1, 3, 2), **sizes)
    assert [encoder.members for encoder in network.encoders] == [1, 2, 3]
    assert len(set(network.places)) == 25
    network(torch.randn(3, 4, network.inputs))[1].sum().backward()
    moved = {member for weight in network.parameters() for member, own in enumerate(weight.grad) if own.any()}
    assert moved == {1}


def test_the_loop_is_adamw_and_keeps_each_members_best_epoch():
    torch.manual_seed(0)
    x, network = torch.randn(1, 6, 3).expand(2, -1, -1), Linear(2, 3, 1)
    reference, history = Linear(2, 3, 1), []
    reference.load_state_dict(network.state_dict())
    optimiser = torch.optim.AdamW(reference.parameters(), 0.05, weight_decay=0.1)
    for _ in range(4):
        optimiser.zero_grad()
        reference(x).square().mean().backward()
        optimiser.step()
        history.append(reference.weight.detach().clone())
    errors = iter(torch.tensor([[5.0, 5], [1, 4], [2, 3], [2, 2], [9, 9], [9, 9]]))
    schedule = Schedule(epochs=100, batch=6, rate=0.05, weight_decay=0.1, patience=2)
    best = train(network, [torch.arange(6)] * 2, lambda n, _: n(x).square().mean(), lambda _: next(errors), schedule)
    torch.testing.assert_close(best.weight.detach(), torch.stack([history[1][0], history[3][1]]))


@pytest.mark.parametrize(("rows", "sizes"), [(4, [4] * 3), (40, [10] * 4), (400, [10] * 5)])
def test_an_epoch_stays_within_its_fewest_and_most_batches(rows, sizes):
    seen = []

    def loss(network, batch):
        seen.append(batch.shape[1])
        return network.weight.sum()

    train(
        torch.nn.Linear(1, 1, bias=False),
        [torch.arange(rows)],
        loss,
        None,
        Schedule(1, 10, 0.1, min_batches=3, max_batches=5),
    )
    assert seen == sizes


def test_importance_is_the_rise_in_error_on_masking():
    values = np.random.default_rng(0).normal(size=(120, 10))
    data, outcome = data_of(a=values), classes(values[:, 3] > 0)
    model = NetworkEnsemble("dense", {"members": 2, "width": 8}, {"epochs": 30, "batch": 32, "rate": 0.01})
    importance = model.fit(data, outcome).importance(data, outcome)
    values[:, 3] = 0
    before, after = (
        np.square(model.predict(d).values - outcome.one_hot).sum() / 120 for d in (data, data_of(a=values))
    )
    assert importance.argmax() == 3
    assert importance[3] == pytest.approx(after - before, abs=1e-5)
