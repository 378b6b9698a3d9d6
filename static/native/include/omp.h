// The OpenMP routines that kernels call. GCC's own header has attributes that Clang refuses.
#pragma once

extern "C" {
int omp_get_dynamic();
int omp_get_max_threads();
int omp_get_num_procs();
int omp_get_num_threads();
int omp_get_thread_num();
double omp_get_wtime();
int omp_in_parallel();
void omp_set_dynamic(int);
void omp_set_num_threads(int);
}
