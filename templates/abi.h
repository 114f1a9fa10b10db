/* ---- What a kernel and its caller agree on ---- */
#pragma once

/* No header is included, because reading one would take longer than compiling the kernel. */
#if CUDA
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
#else
typedef __INT32_TYPE__ int32_t;
typedef __UINT32_TYPE__ uint32_t;
typedef __INT64_TYPE__ int64_t;
#endif
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;

/* A layout is the matrix as flat arrays, with no pointers inside. A format uses those it needs. */
enum array_name {
  PARTS,        /* struct part */
  SPLIT_ROWS,   /* struct split_row */
  OFFSETS,      /* CSR's row offsets */
  COLUMNS,      /* CSR's column indices */
  LENGTHS,      /* a compact stand-in for the offsets: row lengths, or what describes a stencil */
  STEPS,        /* a stream of bytes that says which elements of x to load */
  MASKS,        /* which slots hold an entry, where the steps do not say */
  VALUES,       /* one value for each slot, in the recipe's encoding */
  TABLE,        /* the values that an encoding refers to */
  ORDERING,     /* the column of each element of the prepared x, or a list of rows */
  COEFFICIENTS, /* a stencil's values, where they are not in slots; or inverted pivots */
  TILES,        /* where each of a GPU's tiles begins */
  SOURCES,      /* the caller's entry in each slot, for updates on a GPU */
  ARRAY_COUNT
};

/* In SOURCES, this marks a slot that holds no entry. */
#define NO_SOURCE (-0x7fffffffffffffff)

struct array {
  const void *data;
  int64_t bytes;
};

struct layout {
  int64_t rows, cols, entries;
  int64_t index_base;       /* 1 if OFFSETS and COLUMNS count from one */
  int64_t parts, fragments; /* Fragments are the parts that hold a piece of one long row. */
  int64_t prepared;         /* the length of the prepared copy of x, or 0 if there is none */
  int64_t blocks;           /* the number of thread blocks, on a GPU */
  int64_t streams;          /* the number of stretches of VALUES that take the slots in turn */
  int64_t backward;         /* 1 if a triangular solve begins with the last row */
  struct array array[ARRAY_COUNT];
};

/* A part is a few microseconds of work: some whole rows, or a fragment of one long row. */
struct part {
  int64_t first_entry, end_entry;
  int64_t steps_at, values_at; /* where it starts in STEPS (bytes) and VALUES (slots) */
  int64_t work_before;         /* the predicted work of all earlier parts, and half of its own */
  int32_t first_row, end_row;
  int32_t fragment;                    /* where its sum goes in call->fragments, or -1 */
  int32_t second_steps, second_values; /* where a second section starts, from the part's start */
};

/* A long row that was split. Its sum is the total of these fragments' sums. */
struct split_row {
  int32_t row, first_fragment, end_fragment;
};

/* The operands of y = alpha A x + beta y, where alpha is not zero. */
struct call {
  double alpha[2], beta[2]; /* real and imaginary parts */
  const void *x;
  void *y;
  int64_t vectors, ldx, ldy;  /* for a block of row-major vectors */
  void *prepared, *fragments; /* scratch, with as many elements as the layout says */
  int64_t rereads_y;      /* The caller reads each part's y at once, so it should stay cached. */
  int64_t next_x, next_y; /* from one vector to the next, when a GPU takes several at once */
};

/* A kernel for the CPU does the work of one part. */
typedef void kernel_function(const struct layout *, const struct call *, const struct part *);
