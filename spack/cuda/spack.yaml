# Builds this checkout for NVIDIA GPUs: spack -e spack/cuda install
spack:
  specs:
  - memstrata +cuda cuda_arch=90 +openmp +mpi +analysis
  repos:
    memstrata: $env/../spack_repo/memstrata
  develop:
    memstrata:
      spec: memstrata@=main
      path: ../..
  concretizer:
    unify: true
  view: true
