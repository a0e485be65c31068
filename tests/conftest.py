import pytest
from hypothesis import settings

from lagscope.memoization import clear_memos

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolate_memos():
    """No test reuses the intermediate results of another."""
    clear_memos()
