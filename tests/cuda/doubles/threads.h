/* Between a kernel that was built for the host and the double of the driver, which runs each of a
 * block's threads as a fiber. Like the kernel, it includes no headers. */
#ifndef SPMV_TESTS_DOUBLES_THREADS_H
#define SPMV_TESTS_DOUBLES_THREADS_H

enum { MOST_PARAMETERS = 8 };

struct position {
  unsigned x, y, z;
};

/* What a kernel may ask of the machine. */
struct machine {
  struct position thread, block, grid;
  /* Waits for the whole warp, and returns the word that each lane gave. */
  const unsigned long *(*exchange)(unsigned mask, unsigned long word);
  void (*barrier)(void);
};

/* A module exports one of these for each kernel NAME, as NAME_entry. */
struct kernel_entry {
  void (*run)(const struct machine *machine, void **parameters);
  void (*poison_shared)(void);
  unsigned long parameter_bytes[MOST_PARAMETERS]; /* 0 after the last */
};

/* Runs a grid to its end. It ends the process if the threads do what a GPU would not forgive. */
void run_grid(const struct kernel_entry *entry, unsigned blocks, unsigned block_threads,
              void **parameters);

#endif
