# A GPU for the torch models; the others stay on the CPU
threads: null
simd: auto
device: cuda
