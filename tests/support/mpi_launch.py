"""Starts real MPI ranks on this host."""

import os

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMP_NUM_THREADS": "1",
}


def mpi_environment():
    return os.environ | OPEN_MPI


def mpi_command(ranks):
    """Returns the command that runs each of these commands as one rank."""
    words = [word for rank in ranks for word in ("-n", "1", *rank, ":")]
    return [os.environ["MPIEXEC"], *words[:-1]]
