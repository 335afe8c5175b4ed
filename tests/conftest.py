import os
import sys

from absl.logging import get_absl_handler
from hypothesis import settings

# No test may reach a model hub.
os.environ["HF_HUB_OFFLINE"] = "1"
# Tests run side by side, where spinning threads would starve each other.
os.environ["OMP_NUM_THREADS"] = "1"

# rouge-score's logger would close pytest's captured stream when logging is configured again.
get_absl_handler().python_handler.stream = sys.__stderr__

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that it overlaps the others."""
    items.sort(key=lambda item: "test_ui" not in item.nodeid)
