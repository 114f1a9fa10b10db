/* Defines the spmv_phases for one type of value. The file that includes this defines FLAGS as the
 * type's flags, and NAME as the name to give the result. */
#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS >> 1 & 1)
#include "base/common.h"
#include "codegen/operations/spmv_phases.h"

#include "templates/cpu/scalar.h"
#include "templates/cpu/spmv_phases.h"

/* Constant arguments give each case a loop without branches. */
static void prepare(const struct layout *layout, const struct call *call, const int32_t *ordering,
                    const void *scales, int64_t chunk) {
  if (!ordering)
    prepare_chunk(layout, call, 0, scales, chunk);
  else if (!scales)
    prepare_chunk(layout, call, ordering, 0, chunk);
  else
    prepare_chunk(layout, call, ordering, scales, chunk);
}

static void join(const struct layout *layout, const struct call *call) {
  join_fragments(layout, call);
}

const struct spmv_phases NAME = {PREPARE_CHUNK, prepare, join};
