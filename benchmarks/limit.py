"""The hardware's limit: the operations that a plan needs, over the rate of plain matrix multiplication."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode

from benchmarks.peers import now
from pathways.engine.batch import Batch, executing
from pathways.engine.outline import outline
from pathways.engine.plan import make_plan
from pathways.models.family import Family
from pathways.models.kernels import Widening, best_kernels


def operations_per_second(device: torch.device, dtype: torch.dtype) -> float:
    """The best of several large products. Where half precision is widened, that of float32 with no conversions."""
    dtype = torch.float32 if isinstance(best_kernels(device, dtype), Widening) else dtype
    rates = []
    for size in (8192, 16384) if device.type == "cuda" else (2048, 4096):
        left, right, product = torch.randn(3, size, size, device=device, dtype=dtype)
        for _ in range(4):
            started = now()
            torch.mm(left, right.T, out=product)
            rates.append(2 * size**3 / (now() - started))
    return max(rates)


def operations(model: Family, batch: Batch) -> float:
    """Of matrix products alone: the vision encoder's, and each planned row's, with its causal attention."""
    shape, sources = outline(batch, len(model.layers))
    plan, config = make_plan(shape, model.injected_layers), model.decoder.config
    starts, sizes = np.array([(source.segment.start, len(source.segment.tokens)) for source in sources]).T
    weights = sum(weight.numel() for weight in model.layers[0].parameters())
    per_source = sizes * (2 * weights + 4 * config.num_attention_heads * config.head_dim * (starts + (sizes + 1) / 2))
    decoder = sum(per_source[layer.source[layer.own]].sum() for layer in plan.layers)
    logits = 2 * len(plan.layers[-1].own) * model.network.get_output_embeddings().weight.numel()
    with executing(model, "sdpa"), _Counting() as vision:
        model.encode([sources[0].prompt.sight])
    return float(decoder + logits + vision.operations * batch.pictures)


class _Counting(TorchFunctionMode):
    operations = 0

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        output = function(*args, **(kwargs or {}))
        if function is F.linear:
            self.operations += 2 * output.numel() * args[1].shape[1]
        elif function is F.scaled_dot_product_attention:
            self.operations += 4 * output.numel() * args[1].shape[-2]
        return output
