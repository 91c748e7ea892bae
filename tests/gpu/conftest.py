"""These tests use a real GPU if there is one, and otherwise the stand-in."""

import os
from importlib.util import find_spec

import pytest
import torch

from tests.conftest import missing
from tests.gpu.pretend import pretend_gpu

REAL = torch.cuda.is_available()
if not REAL:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"


def pytest_report_header():
    return f"GPU: {torch.cuda.get_device_name() if REAL else 'none, so kernels run in the simulator'}"


@pytest.fixture
def gpu(monkeypatch):
    """The device's name."""
    if not find_spec("numba_cuda"):
        missing("needs numba-cuda")
    if REAL:
        monkeypatch.setattr("torch.backends.cudnn.allow_tf32", False)
        yield "cuda:0"
        return
    with pretend_gpu(monkeypatch) as device:
        yield device
