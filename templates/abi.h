/* ---- What a kernel and its caller agree on ---- */
#ifndef SPMV_KERNEL_ABI
#define SPMV_KERNEL_ABI

/* No headers: reading them would take longer than compiling the kernel. */
#ifdef __INT64_TYPE__
typedef __INT32_TYPE__ int32_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __INT64_TYPE__ int64_t;
#else
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
#endif
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;

/* A layout is flat arrays with no pointers inside. A strategy uses those that it needs. */
enum array_name {
  PARTS,        /* struct part */
  SPLIT_ROWS,   /* struct split_row */
  OFFSETS,      /* CSR's own */
  COLUMNS,      /* likewise */
  LENGTHS,      /* a compact stand-in for the offsets: lengths, or a stencil's masks */
  STEPS,        /* a stream of bytes that says which elements of x to load */
  MASKS,        /* which slots hold an entry, where the steps do not say */
  VALUES,       /* one for each slot, in the recipe's encoding */
  TABLE,        /* the values that an encoding refers to */
  ORDER,        /* the column of each element of the prepared x; or csr5's rows */
  COEFFICIENTS, /* a stencil's values, where they are not in slots */
  TILES,        /* where each of a GPU's tiles begins */
  SOURCES,      /* the caller's entry in each slot, for updates on a GPU */
  ARRAY_COUNT
};

#define NO_SOURCE (-0x7fffffffffffffff)

struct array {
  const void *data;
  int64_t bytes;
};

struct layout {
  int64_t rows, cols, entries;
  int64_t index_base;       /* 1 if OFFSETS and COLUMNS count from one */
  int64_t parts, fragments; /* fragments are the parts that hold a piece of one row */
  int64_t prepared;         /* the length of the prepared x, or 0 if x is used as it is */
  int64_t blocks;           /* of threads, on a GPU */
  struct array array[ARRAY_COUNT];
};

/* A few microseconds of work: some whole rows, or a fragment of one huge row. Parts do not depend
 * on each other, so they may run in any order and on any thread. */
struct part {
  int64_t first_entry, end_entry;
  int64_t steps_at, values_at; /* where it starts in STEPS (bytes) and VALUES (slots) */
  int64_t work_before;         /* the predicted work of all earlier parts, and half of its own */
  int32_t first_row, end_row;
  int32_t fragment;                    /* where its sum goes in call->fragments, or -1 */
  int32_t second_steps, second_values; /* where a second section starts, from the part's start */
  int32_t unused;
};

struct split_row {
  int32_t row, first_fragment, end_fragment;
};

/* y = alpha A x + beta y, with alpha not zero. */
struct call {
  double alpha[2], beta[2]; /* real and imaginary parts */
  const void *x;
  void *y;
  int64_t vectors, ldx, ldy;  /* for the kernel of many vectors, which are row-major */
  void *prepared, *fragments; /* scratch, for as many elements as the layout says */
  double (*dots)[2];          /* if set, receives conj(x) . y for each part and then for the join */
};

/* All of a phase ends before the next begins. `index` is a chunk of x, a part, or 0. */
enum phase { PHASE_PREPARE, PHASE_MULTIPLY, PHASE_JOIN };
enum { PREPARE_CHUNK = 4096 };

typedef void kernel_function(const struct layout *layout, const struct call *call, int phase,
                             int64_t index);

#endif
