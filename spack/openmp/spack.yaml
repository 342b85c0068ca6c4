# Builds this checkout for all cores of a CPU: spack -e spack/openmp install
spack:
  specs:
  - memstrata +openmp +mpi +analysis
  repos:
    memstrata: $env/../spack_repo/memstrata
  develop:
    memstrata:
      spec: memstrata@=main
      path: ../..
  concretizer:
    unify: true
  view: true
