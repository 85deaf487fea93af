# One thread
threads: 1
simd: auto
device: cpu
