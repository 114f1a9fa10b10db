/* Defines the spmv_steps for one type of value. The file that includes this defines FLAGS as the
 * type's flags, and NAME as the name to give the result. */
#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS >> 1 & 1)
#include "base/common.h"
#include "codegen/operations/spmv_steps.h"

#include "templates/cpu/scalar.h"
#include "templates/cpu/spmv_steps.h"

/* Constant arguments give each case a loop without branches. */
static void prepare(const struct layout *layout, const struct call *call, const int32_t *order,
                    const void *scales, int64_t chunk) {
  if (!order)
    prepare_chunk(layout, call, 0, scales, chunk);
  else if (!scales)
    prepare_chunk(layout, call, order, 0, chunk);
  else
    prepare_chunk(layout, call, order, scales, chunk);
}

static void join(const struct layout *layout, const struct call *call) {
  join_fragments(layout, call);
}

const struct spmv_steps NAME = {PREPARE_CHUNK, prepare, join};
