"""Where networks train. They always predict on the CPU, so a saved model needs no GPU."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

from omicast.arrays import Array
from omicast.errors import InputError
from omicast.threads import GPU


def on_gpu() -> bool:
    if not os.environ.get(GPU):
        return False
    if not torch.cuda.is_available():
        cause = "no GPU is visible to it" if torch.version.cuda else f"torch {torch.__version__} was built without CUDA"
        raise InputError(
            f"This job asks for a GPU, but {cause}. Run without the GPU profile, or start it on a machine with a GPU "
            "and with PyPI's torch, which 'make' and 'pip install .' bring."
        )
    return True


@contextmanager
def training(seed: int) -> Iterator[None]:
    """Inside, random draws follow `seed`, and new tensors, those of `torch.as_tensor` too, are on the job's device."""
    gpu = on_gpu()
    with torch.random.fork_rng(devices=[0] * gpu), torch.device("cuda") if gpu else nullcontext():
        torch.manual_seed(seed)
        yield


def mixed_precision() -> AbstractContextManager[Any]:
    """For a forward pass. bfloat16 has float32's range, so losses need no scaling; older cards keep to float32."""
    if on_gpu() and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.bfloat16)
    return nullcontext()


def weights_of(network: torch.nn.Module) -> dict[str, Array]:
    return {name: weight.numpy(force=True) for name, weight in network.state_dict().items()}


def restored[Network: torch.nn.Module](build: Callable[[], Network], weights: dict[str, Array]) -> Network:
    """A network for predicting. Its weights set its shapes and types, and building it leaves no trace in the seed."""
    with torch.random.fork_rng(devices=[]):
        network = build()
    for name, own in network.state_dict(keep_vars=True).items():
        own.data = torch.from_numpy(weights[name])
    return network.eval().requires_grad_(False)
