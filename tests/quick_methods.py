"""Every registered method, at a size that suits the tests."""

import pytest

from omicast.methods.registry import METHODS, make_method

every_method = pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in METHODS])
QUICK = {
    "forest": {"trees": 100},
    "boosting": {"rounds": 100},
    "iemoif": {"depths": (1, 1), "epochs": 30},
    "widedeep": {"boruta_trees": 60, "boruta_rounds": 15, "trees": 60, "epochs": 20},
    "signature_svm": {"inner_folds": 3},
    "imodern": {"hidden": (200,)},
    "moals": {"members": 3, "epochs": (3, 2, 20)},
}
"""Smaller sizes. The steps, where a leak could hide, stay those of the defaults."""


def quick(name):
    return make_method(name, QUICK.get(name, {}))
