/* Adapts an MPI communicator to spmv_team. Only collective calls are used, so they cannot be
 * confused with the caller's own messages. */
#include "spmv_jit_mpi.h"
#include "spmv_jit_team.h"

#include <sched.h>
#include <stdlib.h>

/* The context that the team passes to `combine`. It lasts for one call of the binding. */
struct link {
  MPI_Comm comm;
  const char *fault; /* Why the communicator cannot be used, or NULL. */
  char message[MPI_MAX_ERROR_STRING];
};

static const char *combine(void *context, void *bytes, size_t count) {
  struct link *link = context;
  if (link->fault)
    return link->fault;
  int length = 0,
      error = MPI_Allreduce(MPI_IN_PLACE, bytes, (int)count, MPI_BYTE, MPI_BOR, link->comm);
  if (error == MPI_SUCCESS)
    return NULL;
  MPI_Error_string(error, link->message, &length);
  return link->message;
}

static spmv_team team_of(struct link *link) {
  spmv_team team = {0, 1, 0, combine, link};
  int started = 0, ended = 0, between_groups = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (!started || ended)
    link->fault = "MPI is not initialised";
  else if (link->comm == MPI_COMM_NULL || MPI_Comm_test_inter(link->comm, &between_groups) ||
           between_groups)
    link->fault = "the communicator is null, or is an intercommunicator";
  else if (MPI_Comm_rank(link->comm, &team.rank) || MPI_Comm_size(link->comm, &team.size))
    link->fault = "the communicator is not valid";
  return team;
}

/* How many threads this rank should use. Each core is divided among the ranks that may run on it.
 */
static int share_of_cores(MPI_Comm comm) {
  cpu_set_t own;
  int users[CPU_SETSIZE];
  double share = 0;
  MPI_Comm node = MPI_COMM_NULL;
  if (sched_getaffinity(0, sizeof own, &own) != 0)
    CPU_ZERO(&own);
  for (int core = 0; core < CPU_SETSIZE; core++)
    users[core] = CPU_ISSET(core, &own) != 0;
  if (MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node) != MPI_SUCCESS)
    return 1;
  MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  MPI_Comm_free(&node);
  for (int core = 0; core < CPU_SETSIZE; core++)
    share += CPU_ISSET(core, &own) ? 1.0 / users[core] : 0;
  return share < 1 ? 1 : (int)(share + 1e-6);
}

spmv_plan *spmv_mpi_compile(const spmv_matrix *block, const char *options, MPI_Comm comm) {
  struct link link = {comm};
  spmv_team team = team_of(&link);
  int cores = link.fault ? 0 : share_of_cores(comm);
  /* A user who sets OMP_NUM_THREADS has already chosen the number of threads. */
  team.cores = getenv("OMP_NUM_THREADS") ? 0 : cores;
  return spmv_team_compile(block, options, &team);
}

spmv_status spmv_mpi_tune(spmv_plan *plan, MPI_Comm comm) {
  struct link link = {comm};
  spmv_team team = team_of(&link);
  return spmv_team_tune(plan, &team);
}
