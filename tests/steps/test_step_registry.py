import pytest

from omicast.steps.base import Step
from omicast.steps.ridge import Ridge


def test_duplicate_step_name_is_rejected():
    with pytest.raises(TypeError, match=r"name='ridge'.*omicast.steps.ridge.Ridge"):

        class CustomRidge(Ridge):
            name = "ridge"

    assert Step.named["ridge"] is Ridge
