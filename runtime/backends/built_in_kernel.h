/* One built-in kernel. The build includes this once for each FLAGS, TRAVERSAL and KERNEL_NAME. The
 * constants are those that emit_in_place and strategies/many.c would write for the baseline CPU. */
#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS >> 1 & 1)
#define X86_LEVEL 0
#define LANES 4
#define WIDTH (FLOAT ? 4 : 2)
#define ENCODING PLAIN
#define HOT_FIRST 0
#define PREPARED 0
#define PREFETCH 0
#define REPRODUCIBLE 1
#define STREAMED_STORES 0
#define UNROLL 1
#define ROW_NUMBERS 0
#define COORDINATES 0
#define VECTORS 0

#include "templates/abi.h"
#include "templates/encodings.h"

#include "templates/cpu/scalar.h"
#include "templates/cpu/vector.h"

#if FLAGS & 4
typedef int64_t offset_type;
#else
typedef int32_t offset_type;
#endif
#if FLAGS & 8
typedef int64_t column_type;
#else
typedef int32_t column_type;
#endif
typedef uint8_t length_type;

#include TRAVERSAL
#include "templates/cpu/phases.h"
