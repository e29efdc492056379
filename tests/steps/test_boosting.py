import numpy as np
import pytest
import xgboost
from building import data_of, numbers

from omicast.steps.boosting import Boosting


@pytest.mark.parametrize("rounds", [3, 11])
def test_rounds_is_not_rounded_up(rounds):
    values = np.random.default_rng(0).normal(size=(100, 1))
    learner = Boosting(rounds=rounds).fit(data_of(x=values), numbers(values[:, 0]))
    assert xgboost.Booster(model_file=bytearray(learner.booster_)).num_boosted_rounds() == rounds
