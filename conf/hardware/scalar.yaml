# The native core's portable kernels
threads: null
simd: scalar
device: cpu
