import pytest
import torch

from conrpg_models.network.runtime import Runtime

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


@pytest.fixture(params=DEVICES, scope="session")
def runtime(request):
    return Runtime(torch.device(request.param), "float32")
