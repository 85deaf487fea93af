# Every CPU that this process may use, and the best instruction set
threads: null
simd: auto
device: cpu
