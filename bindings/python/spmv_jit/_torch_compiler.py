"""Completes two of torch.compile's tables, so that it traces products with an object that is no
tensor. Where a release has no such table, the graph breaks at those products.
"""

import importlib
import operator
from typing import Any

import torch


def _find(name: str) -> Any:
    """The compiler's module that has it differs between releases."""
    for place in "builtin", "torch_function", "torch":
        if hasattr(module := importlib.import_module(f"torch._dynamo.variables.{place}"), name):
            return getattr(module, name)
    return None


def add_reflected_product() -> bool:
    """If A is no tensor, `A + X` is traced as `Tensor.__radd__(X, A)`. The table of such methods
    lacks `@`, so `A @ X` and `X @ A` would both come as `Tensor.matmul(X, A)`.

    Returns whether the two can now be told apart.
    """
    if not isinstance(table := _find("BUILTIN_TO_TENSOR_RFN_MAP"), dict):
        return False
    table.setdefault(operator.matmul, torch.Tensor.__rmatmul__)
    return True


def add_sparse_product() -> None:
    """`torch.sparse.mm` heeds `__torch_function__`, but is not in the set of those that do."""
    if (get := _find("get_overridable_functions")) and isinstance(functions := get(), set):
        functions.add(torch.sparse.mm)
