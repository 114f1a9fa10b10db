/* ---- The kernel: the phases around a traversal's multiply_part ---- */

/* Copies a chunk of x into the order, and to the scale, that the traversal wants. */
static void prepare_chunk(const struct layout *layout, const struct call *call, int64_t chunk) {
  const int32_t *order = layout->array[ORDER].data;
  const scalar *x = call->x, *scales = layout->array[TABLE].data;
  scalar *prepared = call->prepared;
  int64_t begin = chunk * PREPARE_CHUNK;
  int64_t end = begin + PREPARE_CHUNK < layout->prepared ? begin + PREPARE_CHUNK : layout->prepared;
  for (int64_t j = begin; j < end; j++) {
    scalar element = x[HOT_FIRST ? order[j] : j];
    prepared[j] = ENCODING == BY_COLUMN ? multiply(scales[j], element) : element;
  }
}

/* dot += conj(x) . y over some rows, which have just been finished and are still in the cache. */
APART void add_dot(const struct call *call, int64_t row, int64_t end, double dot[2]) {
  const real *x = call->x, *y = call->y;
  int64_t i = row * COMPONENTS;
  vector sum = broadcast(zero);
  for (; !COMPLEX && i + LANES <= end; i += LANES)
    sum = accumulate(sum, load((const scalar *)(x + i)), load((const scalar *)(y + i)));
  scalar total = add_lanes(sum);
  double re = *(real *)&total, im = 0;
  for (; i < end * COMPONENTS; i += COMPONENTS) {
    re += x[i] * y[i] + (COMPLEX ? x[i + 1] * y[i + 1] : 0);
    im += COMPLEX ? x[i] * y[i + 1] - x[i + 1] * y[i] : 0;
  }
  dot[0] += re;
  dot[1] += im;
}

static void join_fragments(const struct layout *layout, const struct call *call) {
  const struct operands on = operands_of(layout, call);
  const scalar *fragments = call->fragments;
  int64_t next = 0;
  for (const struct split_row *split = layout->array[SPLIT_ROWS].data; next < layout->fragments;
       split++) {
    scalar sum = zero;
    for (next = split->first_fragment; next < split->end_fragment; next++)
      sum = add(sum, fragments[next]);
    finish_row(&on, split->row, sum);
    if (call->dots)
      add_dot(call, split->row, split->row + 1, call->dots[layout->parts]);
  }
}

#ifndef KERNEL_NAME
#define KERNEL_NAME spmv_kernel
#endif

#ifdef AHEAD_OF_TIME
static kernel_function KERNEL_NAME;
#endif

void KERNEL_NAME(const struct layout *layout, const struct call *call, int phase, int64_t index) {
  if (phase == PHASE_MULTIPLY) {
    const struct part *part = (const struct part *)layout->array[PARTS].data + index;
    multiply_part(layout, call, part);
    if (call->dots && part->fragment < 0)
      add_dot(call, part->first_row, part->end_row, call->dots[index]);
  } else if (phase == PHASE_JOIN) {
    join_fragments(layout, call);
  } else if (PREPARED) {
    prepare_chunk(layout, call, index);
  }
}

#if defined(TARGET) && defined(__clang__) && !defined(AHEAD_OF_TIME)
#pragma clang attribute pop
#endif
