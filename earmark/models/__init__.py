"""The networks, and the fused kernels that train them on a CPU."""
