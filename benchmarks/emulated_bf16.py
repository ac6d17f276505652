"""The arithmetic of bf16 hardware, on a CPU that has none. It shows quality, and not speed."""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from pairflow.models.neural import devices

PRODUCTS = {torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.bmm}


class ProductsInFp32(TorchDispatchMode):
    """As the hardware does: take bf16 factors, sum in fp32, and round the result to bf16."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if operation.overloadpacket in PRODUCTS and arguments[0].dtype == torch.bfloat16:
            return operation(*(part.float() for part in arguments), **options or {}).bfloat16()
        return operation(*arguments, **options or {})


@contextmanager
def emulated_bf16():
    with patch.object(devices, "cpu_has_bf16", return_value=True), ProductsInFp32():
        yield
