/* Writing users' text as a cell of CSV. */
#ifndef SPMV_BASE_CSV_H
#define SPMV_BASE_CSV_H

#include <stdbool.h>
#include <stdio.h>

/* Quotes the text if need be. What a spreadsheet would take for a formula gets an apostrophe in
 * front, and a control character other than a tab or newline is spelt as in \u001b. Bytes that are
 * not UTF-8 are kept, so that names in other encodings survive, unless `to_terminal` is set. */
void write_csv_text(FILE *file, const char *text, bool to_terminal);

#endif
