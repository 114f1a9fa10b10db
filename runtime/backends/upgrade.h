/* Tiered compilation. An executor starts on a prebuilt kernel. Once it has proved busy, its own
 * kernel is compiled in the background and swapped in. The two read the same layout and add the
 * same terms in the same order, so no call can tell which it met, except by its speed. */
#ifndef SPMV_RUNTIME_BACKENDS_UPGRADE_H
#define SPMV_RUNTIME_BACKENDS_UPGRADE_H

#include "base/options.h"
#include "jit/object.h"

struct upgrade;

/* Compiles the subject's own kernel and swaps it in. It runs on a background thread. */
typedef spmv_status upgrade_work(void *subject, const struct options *options,
                                 struct provenance *provenance);

/* `run_seconds` is the predicted time of one run, and `particular` says that the new kernel has the
 * matrix's own numbers in it. The options are copied. Returns NULL if memory runs out. */
struct upgrade *upgrade_create(upgrade_work *work, void *subject, const struct options *options,
                               double run_seconds, bool particular);

/* How one run should go. */
struct turn {
  bool takes_old; /* It uses the prebuilt kernel, although the new one has come. */
  double start;   /* If this is not zero, the run is being timed. */
};

/* The first is called before each run, and never waits. The second is called after one that is
 * timed. Runs may overlap. */
struct turn upgrade_begin_run(struct upgrade *upgrade);
void upgrade_end_run(struct upgrade *upgrade, struct turn turn);

/* Whether its executor has been run, and the compile that more runs will bring has not yet ended.
 */
bool upgrade_is_approaching(const struct upgrade *upgrade);

/* Once the compilation has ended, this returns the origin of the new kernel, or NULL if there is
 * none; and appends any trouble to `remarks`. Until then it returns NULL. */
const char *upgrade_outcome(const struct upgrade *upgrade, struct buffer *remarks);

/* Why the compilation failed, or NULL if it has not. */
const char *upgrade_failure(const struct upgrade *upgrade);

/* Stops a compiler that is running. */
void upgrade_free(struct upgrade *upgrade);

#endif
