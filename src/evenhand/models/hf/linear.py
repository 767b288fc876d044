"""Faster linear layers for x86 CPUs: weights packed once, in float32 or int8."""

import platform
from functools import cache
from pathlib import Path
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from evenhand.models.hf.architecture import TREE_ARCHITECTURES
from evenhand.models.hf.memory import release_freed_memory

# These only call their linear layers. Others, such as Mamba, also read the weights directly.
_PACKABLE = TREE_ARCHITECTURES | {"bert", "distilbert", "roberta", "t5"}
_LINEAR = (torch.nn.Linear, Conv1D)
_USUAL_ROWS = 128


class PackedLinear(torch.nn.Module):  # type: ignore[misc]
    """The default library packs the weights anew at every call, which small batches feel most."""

    weight = None

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _USUAL_ROWS)
        self._bias = None if bias is None else bias.data

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        multiply = torch.ops.mkldnn._linear_pointwise.default
        return multiply(states, self._packed, self._bias, "none", [], "")


class MklLinear(torch.nn.Module):  # type: ignore[misc]
    """The same with MKL in the place of oneDNN, which is faster on Intel's own processors."""

    weight = None

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkl._mkl_reorder_linear_weight(weight.contiguous(), _USUAL_ROWS)
        # PyTorch reads only the shape of this. If it ever read more, no output would be a number.
        self._unpacked = torch.tensor(torch.nan).expand(weight.shape)
        self._bias = None if bias is None else bias.data

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        rows = states.numel() // states.shape[-1]
        multiply = torch.ops.mkl._mkl_linear.default
        return multiply(states, self._packed, self._unpacked, self._bias, rows)


@cache
def float_linear() -> type[torch.nn.Module]:
    """MKL reserves more memory than it writes, which is free of cost on Linux."""
    processors = Path("/proc/cpuinfo")
    intel_on_linux = processors.is_file() and "GenuineIntel" in processors.read_text("utf-8")
    return MklLinear if intel_on_linux and torch.backends.mkl.is_available() else PackedLinear


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    """One scale for each output and for each token, so that no reply depends on its batch."""

    weight = None

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        # Seven bits: without VNNI, the sum of two products of eight bits overflows.
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / 63
        rounded = (weight / self._scales[:, None]).round().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._bias = None if bias is None else bias.data

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        scales = states.abs().amax(-1, keepdim=True).clamp_min_(1e-12).div_(127)
        rounded = (states / scales).add_(128.5).to(torch.uint8)
        weights = (self._packed, self._scales, self._zeros)
        output = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scales)
        return output if self._bias is None else output.add_(self._bias)


def can_pack(config: Any, device: str) -> bool:
    return (
        device == "cpu"
        and platform.machine().lower() in ("x86_64", "amd64")
        and torch.backends.mkldnn.is_available()
        and config.model_type in _PACKABLE
    )


def pack(network: Any, int8: bool) -> None:
    """Replace the linear layers, one at a time so that the weights are never held twice."""
    output_layer = network.get_output_embeddings()
    names = [name for name, layer in network.named_modules() if type(layer) in _LINEAR]
    for name in names:
        layer = network.get_submodule(name)
        weight = layer.weight.data.T if isinstance(layer, Conv1D) else layer.weight.data
        kind = Int8Linear if int8 and layer is not output_layer else float_linear()
        network.set_submodule(name, kind(weight, layer.bias))
        release_freed_memory()
