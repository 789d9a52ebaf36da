"""Rows of edges cut into segments, one to a program.

An ordinary row is one segment, and writes its own row of the output. A hub is many, which write spare rows after the
last one. A second kernel then joins those in a fixed order, so that no atomics are needed.
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

LONGEST = 1024  # edges in a segment
WARPS = 2  # that run one program
TILE = 1024  # values that a program holds per operand
MOST_EDGES_IN_TILE = 32  # however narrow the rows
MOST_COLUMNS = 128  # in one program; wider rows are shared among several
PARTS_IN_TILE = 16  # of a hub's spare rows, joined at a time


class Segments(NamedTuple):
    table: Tensor  # int64, a row per segment: the node, its first edge, its last + 1, and the output row
    hubs: Tensor  # int64, a row per hub: the node, its first spare row, and its last + 1
    others: Tensor
    weights: Tensor | None
    edge_ids: Tensor | None
    nodes: int
    slots: int  # rows with the spare ones

    @classmethod
    def of(
        cls, starts: Tensor, others: Tensor, weights: Tensor | None = None, edge_ids: Tensor | None = None
    ) -> "Segments":
        """From checked CSR rows on a device."""
        count = len(starts) - 1
        device = starts.device
        starts = starts.long()
        parts = ((starts.diff() + LONGEST - 1) // LONGEST).clamp(min=1)  # each row's number of segments
        is_hub = parts > 1

        # For each segment: its node, its turn among that node's segments, and its edges.
        nodes = torch.arange(count, device=device).repeat_interleave(parts)
        turn = torch.arange(len(nodes), device=device) - (parts.cumsum(0) - parts)[nodes]
        first = starts[nodes] + turn * LONGEST
        end = torch.minimum(first + LONGEST, starts[nodes + 1])

        spare = torch.where(is_hub, parts, 0)
        spare_starts = count + spare.cumsum(0) - spare
        slots = torch.where(is_hub[nodes], spare_starts[nodes] + turn, nodes)
        table = torch.stack([nodes, first, end, slots], 1)
        hubs = torch.stack([torch.arange(count, device=device), spare_starts, spare_starts + spare], 1)[is_hub]
        table = table[(end - first).argsort(descending=True, stable=True)]  # The long ones start first.
        return cls(table, hubs, others, weights, edge_ids, count, count + int(spare.sum()))

    @classmethod
    def on(cls, rows: Any, device: torch.device) -> "Segments":
        """From the CPU's `Rows`."""
        parts = rows.starts, rows.others, rows.weights, rows.edge_ids
        return cls.of(*(None if part is None else torch.tensor(part, device=device) for part in parts))  # type: ignore[arg-type]

    def buffer(self, *shape: int) -> Tensor:
        return torch.empty(self.slots, *shape, dtype=torch.float32, device=self.table.device)

    def joined(self, parts: Tensor, log_totals: Tensor | None = None) -> Tensor:
        """A buffer of (slots, heads, width) without its spare rows. With `log_totals` they are parts of one softmax."""
        _, heads, width = parts.shape
        columns = min(triton.next_power_of_2(width), MOST_COLUMNS)
        grid = len(self.hubs), heads, triton.cdiv(width, columns)
        launch(
            join_hubs,
            grid,
            self.hubs,
            parts,
            log_totals,
            HEADS=heads,
            WIDTH=width,
            COLUMNS=columns,
            PARTS=PARTS_IN_TILE,
        )
        return parts[: self.nodes]


def as_int64(seed: int) -> int:
    """Triton types an integer by its size. With a high bit set, every seed gets the same compiled kernel."""
    return seed | 1 << 62


def launch(kernel: Any, grid: tuple[int, ...], *arguments: Any, **constants: Any) -> None:
    if all(grid):
        with torch.cuda.device_of(arguments[0]):
            kernel[grid](*arguments, **constants, num_warps=WARPS)


@triton.jit
def kept(first, second, lane, seed, rate):
    """Dropout's factor, drawn from a hash so that the backward pass finds the same."""
    key = first * 0x1E3779B97F4A7C15 + second * 0x3F58476D1CE4E5B9 + lane.to(tl.int64) * 0x14D049BB133111EB + seed
    key = (key ^ ((key >> 31) & 0x1FFFFFFFF)) * 0x56E8FEB86659FD93
    draw = ((key >> 39) & 0xFFFFFF).to(tl.float32) / 16777216.0  # 24 bits, as a number in [0, 1)
    return tl.where(draw >= rate, 1.0 / tl.maximum(1.0 - rate, 1e-30), 0.0)


@triton.jit
def join_hubs(
    hubs, parts, log_totals, HEADS: tl.constexpr, WIDTH: tl.constexpr, COLUMNS: tl.constexpr, PARTS: tl.constexpr
):
    hub = hubs + tl.program_id(0).to(tl.int64) * 3
    head = tl.program_id(1)
    node = tl.load(hub)
    place = tl.load(hub + 1)
    end = tl.load(hub + 2)
    column = tl.program_id(2) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros([COLUMNS], tl.float32)
    top = tl.full([1], -1e30, tl.float32)
    mass = tl.zeros([1], tl.float32)
    while place < end:
        slot = place + tl.arange(0, PARTS)
        real = slot < end
        values = tl.load(
            parts + (slot[:, None] * HEADS + head) * WIDTH + column[None, :],
            real[:, None] & (column < WIDTH)[None, :],
            0.0,
        )
        if log_totals is not None:
            part_logs = tl.load(log_totals + slot * HEADS + head, real, -float("inf"))
            new_top = tl.maximum(top, tl.max(part_logs, 0))
            shrink = tl.exp(top - new_top)
            share = tl.exp(part_logs - new_top)
            total = total * shrink + tl.sum(values * share[:, None], 0)
            mass = mass * shrink + tl.sum(share, 0)
            top = new_top
        else:
            total += tl.sum(values, 0)
        place += PARTS
    if log_totals is not None:
        total = total / mass
        if tl.program_id(2) == 0:
            tl.store(log_totals + node * HEADS + head + tl.arange(0, 1), top + tl.log(mass))
    tl.store(parts + (node * HEADS + head) * WIDTH + column, total, column < WIDTH)
