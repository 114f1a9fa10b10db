/* A host program with threads of its own, which multiplies and then does what its argument says.
 * -DOWN_BYTES gives it that much thread-local storage. */
#define _GNU_SOURCE
#include <dirent.h>
#include <omp.h>
#include <pthread.h>
#include <spmv_jit.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef OWN_BYTES
_Thread_local volatile char own_data[OWN_BYTES];
#endif

enum { ROWS = 300000 };
static int offsets[ROWS + 1], columns[ROWS];
static double values[ROWS], x[ROWS], y[ROWS];

static int count_threads(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (const struct dirent *task = NULL; tasks && (task = readdir(tasks));)
    count += task->d_name[0] != '.';
  if (tasks)
    closedir(tasks);
  return count;
}

static void *idle(void *unused) {
  pause();
  return unused;
}

static int multiply(const char *options) {
  for (int i = 0; i < ROWS; i++) {
    offsets[i + 1] = i + 1;
    columns[i] = (int)(i * 7919L % ROWS);
    values[i] = x[i] = i;
  }
  spmv_matrix *A = spmv_matrix_csr(ROWS, ROWS, offsets, columns, values, 0);
  spmv_plan *plan = spmv_jit_compile_with(A, options);
  int failed = !plan;
  for (int call = 0; !failed && call < 20; call++)
    failed = spmv_apply(plan, 1, x, 0, y) != SPMV_OK || y[1] != 7919;
  if (!failed)
    printf("the plan has %s, and the process %d\n", spmv_plan_info(plan, "threads"),
           count_threads());
  fflush(stdout);
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  return failed;
}

/* A child cannot open a region if its parent's thread had a team. */
static int fork_and_open_region(void) {
  int status = 1, members = 0;
  if (fork() == 0) {
    alarm(10);
#pragma omp parallel reduction(+ : members)
    members++;
    _exit(members == 0);
  }
  wait(&status);
  return status != 0;
}

int main(int count, char **arguments) {
  const char *task = count > 1 ? arguments[1] : "";
  const int forks = strcmp(task, "fork") == 0;
  /* These are as OpenBLAS's are. */
  for (int i = 1; forks && i < omp_get_max_threads(); i++)
    pthread_create(&(pthread_t){0}, NULL, idle, NULL);
  if (multiply(count > 2 ? arguments[2] : NULL))
    return 1;
  if (strcmp(task, "exit") == 0)
    pthread_exit(NULL);
  return forks ? fork_and_open_region() : 0;
}
