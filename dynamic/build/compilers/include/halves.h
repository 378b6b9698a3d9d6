// PyTorch's headers bring these to every file that nvcc compiles.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
