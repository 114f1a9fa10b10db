#include "bench/child.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/system.h"
#include "base/threads/threads.h"
#include "bench/mode.h"
#include "files/generate.h"
#include "matrix/convert.h"
#include "matrix/reference.h"

#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 11 };

/* The head of the shared memory. The offsets, columns, values and x follow it. */
struct shared {
  int32_t rows, cols, entries;
  int threads;
  bool threads_are_default;
  struct workload workload;
  pthread_barrier_t ready;
  atomic_int finished;
  struct timing timings[MOST_AT_ONCE];
};

int64_t products_at(int checkpoint) {
  return checkpoint < 3 ? (int64_t[]){1, 2, 5}[checkpoint] : 10 * products_at(checkpoint - 3);
}

static void require_system(bool worked, const char *action) {
  require(worked || !FAIL(SPMV_ERROR_ARGUMENT, "cannot %s: %s", action, strerror(errno)));
}

static struct shared *map_shared(int file) {
  void *shared = mmap(NULL, sizeof(struct shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require_system(shared != MAP_FAILED, "map the memory shared with a child");
  return shared;
}

/* ---- The child ---- */

/* The arrays come from plain malloc, as a user's would. */
static void *read_array(int file, off_t *position, int64_t count, size_t size) {
  const size_t bytes = (size_t)count * size;
  char *array = malloc(bytes + 1);
  require_system(array, "hold the matrix");
  for (size_t done = 0; done < bytes;) {
    const ssize_t more = pread(file, array + done, bytes - done, *position);
    require_system(more > 0, "read the matrix");
    done += (size_t)more;
    *position += more;
  }
  return array;
}

static struct task read_task(int file, const struct shared *shared) {
  off_t position = sizeof *shared;
  struct task task = {
      .rows = shared->rows, .cols = shared->cols, .vectors = 1, .threads = shared->threads};
  task.offsets = read_array(file, &position, (int64_t)task.rows + 1, sizeof(int32_t));
  task.columns = read_array(file, &position, shared->entries, sizeof(int32_t));
  task.values = read_array(file, &position, shared->entries, sizeof(double));
  task.x = read_array(file, &position, task.cols, sizeof(double));
  task.y = malloc((size_t)task.rows * sizeof(double) + 1);
  require_system(task.y, "hold y");
  memset(task.y, 0x7f, (size_t)task.rows * sizeof(double));
  return task;
}

/* These make only the calls that a user would, and the first of them checks the arrays. */
static void *prepare_ours(const struct task *task, const char *setting) {
  spmv_matrix *A =
      spmv_matrix_csr(task->rows, task->cols, task->offsets, task->columns, task->values, 0);
  require(A);
  spmv_plan *plan = spmv_jit_compile_with(A, setting);
  require(plan);
  spmv_matrix_free(A);
  return plan;
}

static void multiply_ours(void *plan, const struct task *task) {
  require(spmv_apply(plan, 1, task->x, 0, task->y) == SPMV_OK);
}

/* In a job that goes both ways, this follows each product, and multiplies its y. */
static struct {
  const struct method *method;
  struct task task;
  void *state;
} back;

static void multiply_both_ways(void *state, const struct task *task) {
  back.method->multiply(state, task);
  back.method->multiply(back.state, &back.task);
}

static void open_way_back(const struct method *method, const struct task *task) {
  back.method = method;
  back.task = *task;
  back.task.transpose = true;
  back.task.x = task->y;
  back.task.y = malloc((size_t)task->cols * sizeof(double) + 1);
  require_system(back.task.y, "hold the transposed product");
  memset(back.task.y, 0x7f, (size_t)task->cols * sizeof(double));
}

/* The most memory that the process has had. getrusage would count its parent's too. */
static double peak_bytes(void) {
  FILE *file = fopen("/proc/self/status", "re");
  char line[256] = "";
  require_system(file, "read this process's status");
  while (fgets(line, sizeof line, file) && strncmp(line, "VmHWM:", 6) != 0) {
  }
  fclose(file);
  return 1024 * strtod(line + 6, NULL);
}

/* MKL loads its code for this CPU, and starts its threads, before its clock starts. A program may
 * well have paid for those already. This library gets no such favour. */
static void warm_up_mkl(const struct shared *shared) {
  spmv_matrix *tiny = matrix_load("gen:laplace2d:32");
  require(tiny);
  struct task task = task_create(tiny, false, 1, shared->threads, false);
  void *state = mkl_if_built->prepare(&task, shared->workload.setting);
  mkl_if_built->multiply(state, &task);
  mkl_if_built->release(state);
  task_free(&task);
  spmv_matrix_free(tiny);
#pragma omp parallel
  {
#pragma omp barrier
  }
}

/* The last rate is measured over the last fifth of the time allowed. */
static void time_products(const struct method *method, void *state, const struct task *task,
                          const struct workload *workload, struct timing *timing) {
  const double start = clock_seconds();
  double elapsed = 0, elapsed_at_mark = 0;
  int64_t done = 0, done_at_mark = 0;
  int next = 0;
  while (done < workload->products && elapsed < workload->seconds) {
    if (elapsed < 0.8 * workload->seconds) {
      elapsed_at_mark = elapsed;
      done_at_mark = done;
    }
    const int64_t goal = next < CHECKPOINTS ? products_at(next) : workload->products;
    for (const int64_t end = smaller(done + 1 + done / 32, goal); done < end; done++)
      method->multiply(state, task);
    elapsed = clock_seconds() - start;
    if (next < CHECKPOINTS && done == goal)
      timing->seconds_at[next++] = timing->setup_seconds + elapsed;
  }
  timing->product_seconds = elapsed / (double)done;
  for (const double last = (elapsed - elapsed_at_mark) / (double)(done - done_at_mark);
       next < CHECKPOINTS; next++)
    timing->seconds_at[next] =
        timing->setup_seconds + elapsed + last * (double)(products_at(next) - done);
}

static void check_result(const struct task *task, const char *setting) {
  spmv_matrix *given = spmv_matrix_csr(task->rows, task->cols, task->offsets, task->columns,
                                       task->values, 0),
              *A = given ? matrix_to_csr(given, task->transpose ? OP_TRANSPOSE : OP_NONE, false)
                         : NULL;
  const struct claim claim = {
      .alpha = {1}, .x = task->x, .y = task->y, .x_stride = 1, .y_stride = 1};
  int64_t row = 0;
  require(A && (worst_error(A, &claim, &row) <= 1 ||
                !FAIL(SPMV_ERROR_ARGUMENT, "the job with \"%s\" is wrong in row %lld", setting,
                      (long long)row)));
  spmv_matrix_free(A);
  spmv_matrix_free(given);
}

int child_main(const char *descriptor) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int file = (int)strtol(descriptor, NULL, 10);
  struct shared *shared = map_shared(file);
  const struct workload workload = shared->workload;
  const struct method ours = {prepare_ours, multiply_ours, our_method.release},
                      *method = workload.library == MKL ? mkl_if_built : &ours;
  static struct task task; /* Its arrays last as long as the process. */
  task = read_task(file, shared);
  char setting[sizeof workload.setting + 32];
  if (workload.library == MKL || shared->threads_are_default)
    snprintf(setting, sizeof setting, "%s", workload.setting);
  else
    snprintf(setting, sizeof setting, "threads=%d %s", task.threads, workload.setting);
  if (workload.library == MKL)
    warm_up_mkl(shared);
  if (workload.both_ways)
    open_way_back(method, &task);
  char back_setting[sizeof setting + 32];
  snprintf(back_setting, sizeof back_setting, "%s op=transpose", setting);

  const double bytes_before = peak_bytes(), start = clock_seconds();
  void *state = back.state = method->prepare(&task, setting);
  if (workload.both_ways && workload.library == THIS_LIBRARY)
    back.state = method->prepare(&back.task, back_setting);
  struct timing timing = {.setup_seconds = clock_seconds() - start};
  pthread_barrier_wait(&shared->ready);
  time_products(workload.both_ways ? &(struct method){.multiply = multiply_both_ways} : method,
                state, &task, &workload, &timing);
  timing.peak_bytes = peak_bytes() - bytes_before;

  if (workload.library == THIS_LIBRARY)
    snprintf(timing.kernel, sizeof timing.kernel, "%s (%s)", spmv_plan_info(state, "strategy"),
             spmv_plan_info(state, "origin"));
  check_result(&task, setting);
  if (workload.both_ways)
    check_result(&back.task, back_setting);
  if (back.state != state)
    method->release(back.state);
  method->release(state);
  shared->timings[shared->finished++] = timing;
  return 0;
}

/* ---- The parent ---- */

static FILE *share_task(const struct task *task) {
  require((!task->type && !task->transpose && task->vectors == 1) ||
          !FAIL(SPMV_ERROR_ARGUMENT, "this mode is for plain products in double"));
  const cpu_set_t cores = usable_cores();
  const struct shared head = {task->rows, task->cols, (int32_t)task->matrix->entries, task->threads,
                              task->threads == smaller(CPU_COUNT(&cores), cpu_quota())};
  FILE *file = fdopen(memfd_create("spmv-bench", 0), "w");
  require_system(file, "share the matrix");
  fwrite(&head, sizeof head, 1, file);
  fwrite(task->offsets, sizeof(int32_t), (size_t)task->rows + 1, file);
  fwrite(task->columns, sizeof(int32_t), (size_t)head.entries, file);
  fwrite(task->values, sizeof(double), (size_t)head.entries, file);
  fwrite(task->x, sizeof(double), (size_t)task->cols, file);
  require_system(fflush(file) == 0 && !ferror(file), "share the matrix");
  return file;
}

static bool is_setting(const char *variable) {
  static const char *const prefixes[] = {
      "OMP_", "GOMP_", "KMP_", "MKL_", "OPENBLAS_", "SPMV_JIT_OPTIONS=", "SPMV_JIT_CACHE_DIR="};
  for (int i = 0; i < COUNT_OF(prefixes); i++)
    if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
      return true;
  return false;
}

/* MKL's threads are bound to cores, as Intel advises. The caller frees the list. */
static char **child_environment(enum library library, char *cache_variable) {
  size_t count = 0;
  while (environ[count])
    count++;
  char **list = (char **)calloc(count + 3, sizeof *list), **end = list;
  require_system(list, "copy the environment");
  for (size_t i = 0; i < count; i++)
    if (!is_setting(environ[i]))
      *end++ = environ[i];
  *end++ = cache_variable;
  *end = library == MKL ? "OMP_PROC_BIND=true" : NULL;
  return list;
}

/* If OpenMP has bound this thread to one core, a child would inherit that. So the thread is given
 * all of OpenMP's cores for a moment. Returns the cores that it had. */
static cpu_set_t unbind(void) {
  cpu_set_t before;
  require_system(sched_getaffinity(0, sizeof before, &before) == 0, "list the cores");
  const cpu_set_t all = usable_cores();
  require_system(sched_setaffinity(0, sizeof all, &all) == 0, "give a child all the cores");
  return before;
}

static void spawn_child(int file, enum library library, const char *cache) {
  char program[PATH_MAX], descriptor[16], variable[PATH_MAX];
  require_system(realpath("/proc/self/exe", program), "find this program");
  snprintf(descriptor, sizeof descriptor, "%d", file);
  snprintf(variable, sizeof variable, "SPMV_JIT_CACHE_DIR=%s", cache);
  char **environment = child_environment(library, variable);
  const cpu_set_t before = unbind();
  errno = posix_spawn(&(pid_t){0}, program, NULL, NULL,
                      (char *[]){program, "--child", descriptor, NULL}, environment);
  require_system(errno == 0, "start a child");
  sched_setaffinity(0, sizeof before, &before);
  free((void *)environment);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

/* Leaves each child's figures in `shared`. */
static void run_children(int file, struct shared *shared, const struct workload *workload,
                         int count) {
  require(workload->library != MKL || mkl_if_built ||
          !FAIL(SPMV_ERROR_UNSUPPORTED, "this mode needs oneMKL; configure with SPMV_JIT_MKL"));
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&shared->ready, &attributes, (unsigned)count);
  pthread_barrierattr_destroy(&attributes);
  shared->workload = *workload;
  shared->finished = 0;
  char cache[] = "/tmp/spmv-bench-XXXXXX";
  require_system(mkdtemp(cache), "make a cache folder");
  for (int i = 0; i < count; i++)
    spawn_child(file, workload->library, cache);
  int status = 0;
  for (int i = 0; i < count && status == 0; i++)
    require_system(wait(&status) > 0, "wait for a child");
  nftw(cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  require(status == 0 ||
          !FAIL(SPMV_ERROR_ARGUMENT, "a child %s%s", WIFSIGNALED(status) ? "crashed: " : "failed",
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : ""));
  pthread_barrier_destroy(&shared->ready);
}

/* The median over rounds of one figure, which is the mean over the children of each round. */
static double median_figure(struct timing (*timings)[MOST_AT_ONCE], int rounds, int at_once,
                            size_t offset) {
  double figures[MOST_ROUNDS] = {0};
  for (int round = 0; round < rounds; round++)
    for (int i = 0; i < at_once; i++)
      figures[round] += *(const double *)((const char *)&timings[round][i] + offset) / at_once;
  return median(figures, rounds);
}

void race_children(struct contender *contenders, int count, int at_once, double seconds,
                   const struct task *task) {
  FILE *file = share_task(task);
  struct shared *shared = map_shared(fileno(file));
  struct timing timings[count][MOST_ROUNDS][MOST_AT_ONCE];
  int rounds = 0;
  for (const double end = clock_seconds() + seconds;
       rounds < LEAST_ROUNDS || (rounds < MOST_ROUNDS && clock_seconds() < end); rounds++)
    for (int c = 0; c < count; c++) {
      run_children(fileno(file), shared, &contenders[c].workload, at_once);
      memcpy(timings[c][rounds], shared->timings, sizeof shared->timings);
    }
  for (int c = 0; c < count; c++) {
    struct timing *timing = &contenders[c].timing;
    *timing = timings[c][rounds - 1][0];
    for (size_t offset = 0; offset < offsetof(struct timing, kernel); offset += sizeof(double))
      *(double *)((char *)timing + offset) = median_figure(timings[c], rounds, at_once, offset);
  }
  munmap(shared, sizeof *shared);
  fclose(file);
}

struct contender our_contender(const char *options, int64_t products, double seconds) {
  struct contender contender = {{THIS_LIBRARY, "", products, seconds}};
  snprintf(contender.workload.setting, sizeof contender.workload.setting, "%s", options);
  return contender;
}

struct contender mkl_contender(bool optimises, int64_t products, double seconds) {
  struct contender contender = {{MKL, "plain", products, seconds}};
  if (optimises)
    snprintf(contender.workload.setting, sizeof contender.workload.setting, "optimised %lld",
             (long long)products);
  return contender;
}
