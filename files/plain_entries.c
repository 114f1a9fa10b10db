#include "files/plain_entries.h"

#include "base/number.h"
#include "base/threads/parallel.h"

#include <fenv.h>
#include <math.h>

/* The input offers about a megabyte at a time, so more pieces would be too small to share out. */
enum { MOST_PIECES = 16, BYTES_PER_ITEM = 4 };

/* Some whole lines, and what has been read from them. */
struct piece {
  _Alignas(64) char *next;
  char *end;
  struct triplets triplets;
};

struct batch {
  struct entry_form form;
  struct piece pieces[MOST_PIECES];
};

static inline char *skip_blanks(char *at) {
  while (*at == ' ' || *at == '\t')
    at++;
  return at;
}

/* These return the end of a word that follows any blanks, or NULL if it is not what is wanted. */
static inline char *scan_index(char *at, int64_t most, int64_t *index) {
  int64_t n = 0;
  for (at = skip_blanks(at); *at >= '0' && *at <= '9' && n <= most; at++)
    n = 10 * n + (*at - '0');
  *index = n - 1;
  return n >= 1 && n <= most && (unsigned char)*at <= ' ' ? at : NULL;
}

static inline char *scan_value(char *at, double largest, double *value) {
  char *word = at = skip_blanks(at);
  while ((unsigned char)*at > ' ')
    at++;
  const char after = *at;
  *at = '\0';
  const bool is_number = parse_real(word, value);
  *at = after;
  return is_number && fabs(*value) <= largest ? at : NULL;
}

/* A worker takes only the caller's mode for vector arithmetic, and parsing also uses the x87's. */
static void read_piece(void *context, int64_t n, int thread) {
  struct batch *batch = context;
  const struct entry_form form = batch->form;
  struct piece *piece = &batch->pieces[n];
  fenv_t own;
  (void)thread;
  fegetenv(&own);
  fesetenv(FE_DFL_ENV);
  while (piece->next < piece->end) {
    int64_t row = 0, column = 0;
    double value[2] = {1, 0};
    char *at = scan_index(piece->next, form.rows, &row);
    at = at ? scan_index(at, form.cols, &column) : NULL;
    for (int c = 0; at && c < form.value_words; c++)
      at = scan_value(at, form.largest, &value[c]);
    at = at ? skip_blanks(at) : NULL;
    if (!at || at[*at == '\r'] != '\n')
      break;
    triplets_add(&piece->triplets, row, column, value);
    piece->next = at + (*at == '\r') + 1;
  }
  fesetenv(&own);
}

/* Returns false at the first line that is left to the caller. */
static bool read_batch(struct batch *batch, struct input *input, char *begin, char *end,
                       int64_t *most, struct triplets *triplets) {
  const int threads =
                (int)smaller(threads_for_pass(0, (end - begin) / BYTES_PER_ITEM), MOST_PIECES),
            count = threads > 1 ? MOST_PIECES : 1;
  for (int n = 0; n < count; n++) {
    struct piece *piece = &batch->pieces[n];
    char *last = begin + larger(share_begin(end - begin, count, n + 1) - 1, 0);
    piece->next = n ? piece[-1].end : begin;
    piece->end = (char *)memchr(last, '\n', (size_t)(end - last)) + 1;
    piece->triplets.flags = triplets->flags;
  }
  parallel_for(count, threads, read_piece, batch);
  for (struct piece *piece = batch->pieces; piece < batch->pieces + count; piece++) {
    const int64_t lines = piece->triplets.count;
    if (lines > *most)
      return false;
    *most -= lines;
    input_skip_lines(input, piece->next, lines);
    if (!triplets_move(triplets, &piece->triplets) || piece->next < piece->end)
      return false;
  }
  return true;
}

spmv_status read_plain_entries(struct input *input, struct entry_form form, int64_t most,
                               struct triplets *triplets) {
  struct batch batch = {form};
  spmv_status status = SPMV_OK;
  for (bool goes_on = true; goes_on && most > 0;) {
    char *begin = NULL, *end = NULL;
    status = input_peek_lines(input, &begin, &end);
    goes_on = !status && begin < end && read_batch(&batch, input, begin, end, &most, triplets);
  }
  for (int n = 0; n < MOST_PIECES; n++)
    triplets_free(&batch.pieces[n].triplets);
  return status || triplets_are_whole(triplets) ? status : input_lacks_memory(input);
}
