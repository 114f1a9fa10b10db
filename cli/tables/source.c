/* Finds the table, or else the matrix, in a file or an archive. */
#include "cli/tables/table.h"
#include "files/market.h"

/* Goes through an archive, and stops at a matrix if there is one. Otherwise it opens the archive
 * again, at the only file that could be the table. */
static spmv_status choose_member(struct input *input, const char *path, bool ratings) {
  int candidates = 0, chosen = 0;
  bool found = true, wanted = false;
  for (int i = 0; found && !wanted; i++) {
    const char *name = file_name(input->member);
    if (!ratings && is_matrix_file(name))
      return SPMV_OK;
    wanted = ratings && *name != '.' && (strcasestr(name, "ratings") || !strcmp(name, "u.data"));
    if (wanted || (*name != '.' && strncasecmp(name, "readme", 6) != 0 && ++candidates == 1))
      chosen = i;
    TRY(input_next_file(input, &found));
  }
  if (!wanted && candidates != 1)
    return input->foreign
               ? refuse_foreign(input->path, input->foreign)
               : FAIL(SPMV_ERROR_FILE,
                      "%s holds %d files that could be the table; unpack the one you want",
                      input->path, candidates);
  if (!input->can_reopen)
    return FAIL(
        SPMV_ERROR_FILE,
        "an archive must be read twice, so give its path, and not standard input or a pipe");
  input_close(input);
  TRY(input_open(input, path));
  for (; chosen >= 0; chosen--)
    TRY(input_next_file(input, &found));
  return SPMV_OK;
}

/* Reads a matrix, or stops at the first line of a table. */
spmv_status open_source(struct table *table, const char *path, unsigned type) {
  struct input *input = &table->input;
  bool found = false;
  TRY(input_open(input, path));
  TRY(input_next_file(input, &found));
  if (!found)
    return FAIL(SPMV_ERROR_FILE, "%s is empty", input->name);
  if (input->member)
    TRY(choose_member(input, path, table->format->ratings));
  if (input->member && !table->format->ratings && is_matrix_file(input->member))
    return (table->matrix = market_read_onward(input, type)) ? SPMV_OK : spmv_last_status();
  do
    TRY(input_next_line(input, &table->pending));
  while (table->pending && !table->pending[strspn(table->pending, " \t")]);
  if (!table->pending || !strcasestr(table->pending, "%MatrixMarket"))
    return SPMV_OK;
  return (table->matrix = market_parse(input, table->pending, type)) ? SPMV_OK : spmv_last_status();
}
