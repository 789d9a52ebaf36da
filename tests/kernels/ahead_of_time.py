"""Compile each launch that the Triton code makes, for sm_80 and sm_90, in the place of running it. It needs no GPU."""

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from graphken.kernels.edge_scores import SCORES, Operands, Options, score_named
from graphken.kernels.gpu import attention, product, segments

POINTERS = {
    torch.float32: "*fp32",
    torch.float16: "*fp16",
    torch.bfloat16: "*bf16",
    torch.int32: "*i32",
    torch.int64: "*i64",
}


def compile_instead(kernel, grid, *arguments, **constants):
    signature = dict.fromkeys(kernel.arg_names, "constexpr")
    for name, value in zip(kernel.arg_names, arguments, strict=False):
        if value is None:
            constants[name] = None
        else:
            signature[name] = (
                POINTERS[value.dtype] if torch.is_tensor(value) else "fp32" if isinstance(value, float) else "i64"
            )
    for chip in (80, 90):
        made = triton.compile(
            ASTSource(kernel, signature, constants), GPUTarget("cuda", chip, 32), {"num_warps": segments.WARPS}
        )
        assert made.asm["cubin"]
        assert "atom." not in made.asm["ptx"]
        print(f"{kernel.__name__}:{chip}")


def main():
    for module in (attention, product, segments):
        module.launch = compile_instead
    starts, others = torch.tensor([0, 2, 2]), torch.tensor([0, 1], dtype=torch.int32)
    plain = segments.Segments.of(starts, others)
    full = segments.Segments.of(starts, others, torch.ones(2), torch.arange(2))
    # Every score in the usual shape, and every option once.
    cases = [(score, 4, 32, torch.float32, 0.0, plain) for score in SCORES]
    for score, heads, width, dtype, dropout, side in [
        *cases,
        (score_named("gatv2"), 3, 7, torch.bfloat16, 0.5, full),
        (score_named("gat"), 1, 1, torch.float16, 0.5, full),
    ]:
        shapes = Operands(*[(2, heads, width), (2, heads)] * 3, (1, heads, width))
        given = [name for name in score.reads if side is full or not name.startswith("edge_")]
        parts = Operands(**{name: torch.zeros(getattr(shapes, name), dtype=dtype) for name in given})
        options = Options(np.float32(0.2), np.float32(1), np.float32(dropout), 1)
        outputs = attention.forward(score, side, parts, options)
        attention.backward(score, (side, side), parts, options, outputs, torch.zeros(2, heads, width))
    for (dtype, width, side), transposed in zip(
        [(torch.float16, 64, plain), (torch.float32, 200, full)], (False, True), strict=True
    ):
        product.multiply(side, torch.zeros(2, width, dtype=dtype), 0.5, 1, transposed)
    product.pair_products(torch.zeros(2, 100), torch.arange(2), torch.arange(2))


if __name__ == "__main__":
    main()
