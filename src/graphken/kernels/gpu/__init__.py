"""The kernels for CUDA, in Triton. As on the CPU, nothing is stored per edge and every output has one writer."""
