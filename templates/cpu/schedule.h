/* ---- Sharing the parts among threads ---- */
#pragma once

/* Each thread takes a stretch of parts with an equal share of the work, the same at every call. */
static inline int64_t first_part_of_thread(const struct layout *layout, int thread, int threads) {
  const struct part *parts = layout->array[PARTS].data;
  int64_t low = 0, high = layout->parts;
  if (thread == 0 || thread == threads || high == 0)
    return thread ? high : 0;
  int64_t work = (parts[0].work_before + parts[high - 1].work_before) / threads * thread;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (parts[middle].work_before < work)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}
