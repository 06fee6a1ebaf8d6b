"""Starts MPI jobs on this machine's shared memory, as any user and on any number of cores."""

import os
import sys

from commands import call

SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mtl": "^ofi,psm,psm2",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "MPIEXEC_TIMEOUT": "300",
    "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI leaks, from plugins that it has unloaded
}


def mpirun(ranks, *command, **checks):
    return call("mpirun", "-n", ranks, *command, **checks, **SETTINGS)


def mpi_flags():
    return call("mpicc", "--showme:compile").split() + call("mpicc", "--showme:link").split()


if __name__ == "__main__":
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | SETTINGS)
