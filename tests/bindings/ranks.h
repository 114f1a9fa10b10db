/* Starting ranks on this machine, whoever the user is and however few its cores. */
#ifndef SPMV_TESTS_RANKS_H
#define SPMV_TESTS_RANKS_H

#include "tests/support/harness.h"

/* Open MPI's settings. They keep its messages in shared memory, and its launcher on loopback. */
static inline const char *on_ranks(int ranks) {
  return text("OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
              "OMPI_MCA_rmaps_base_oversubscribe=1 "
              "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe "
              "OMPI_MCA_hwloc_base_binding_policy=none "
              "OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^tcp,ofi,openib,uct "
              "OMPI_MCA_plm_rsh_agent=false "
              "OMPI_MCA_oob_tcp_if_include=lo timeout 300 " MPIEXEC " -n %d",
              ranks);
}

#endif
