import torch

from graphken.kernels.buffers import empty_aligned


def test_a_buffer_is_reused_only_after_its_last_view_is_gone():
    first = empty_aligned(1234, 100)
    address, view = first.ctypes.data, torch.from_numpy(first[5:].T)[3]
    assert address % 64 == 0
    del first
    second = empty_aligned(1234, 100)
    assert second.ctypes.data != address
    del view
    assert empty_aligned(1230, 100).ctypes.data == address
