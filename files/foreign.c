#include "files/foreign.h"

#include "base/error.h"
#include "base/number.h"
#include "files/unpack.h"

#define MATRIX_BY(reader) "in Python with scipy.io.mmwrite(\"a.mtx\", " reader ")"
#define GRAPH_BY(reader)                                                                           \
  "in Python with networkx.write_edgelist(" reader ", \"a.tsv\", delimiter=\"\\t\")"
#define TABLE_BY(reader) "in Python with " reader ".to_csv(\"a.csv\", index=False)"

enum { RUTHERFORD_BOEING, PETSC };

static const struct foreign_format formats[] = {
    [RUTHERFORD_BOEING] =
        {"Rutherford-Boeing (Harwell-Boeing)",
         MATRIX_BY(
             "scipy.io.hb_read(FILE)") " if it is real and unsymmetric, "
                                       "and otherwise with RBread and mwrite from SuiteSparse",
         ".rb"},
    [PETSC] = {"PETSc's binary", "with MatLoad and then MatView in the format "
                                 "PETSC_VIEWER_ASCII_MATRIXMARKET, or with VecLoad and VecView"},
    {"MATLAB's .mat", MATRIX_BY("scipy.io.loadmat(FILE)[VARIABLE]"), ".mat", "MATLAB 5", true},
    {"MATLAB's .mat",
     "by saving it again with -v7, and then " MATRIX_BY("scipy.io.loadmat(FILE)[VARIABLE]"), NULL,
     "MATLAB 7", true},
    {"NumPy's .npy", "in Python with numpy.savetxt(\"a.txt\", numpy.load(FILE))", NULL, "\x93NUMPY",
     true},
    {"NumPy's .npz", MATRIX_BY("scipy.sparse.load_npz(FILE)"), ".npy"},
    {"Pajek", GRAPH_BY("networkx.read_pajek(FILE)"), NULL, "*vertices "},
    {"Pajek", GRAPH_BY("networkx.read_pajek(FILE)"), NULL, "*network "},
    {"GraphML", GRAPH_BY("networkx.read_graphml(FILE)"), NULL, "<graphml"},
    {"GEXF", GRAPH_BY("networkx.read_gexf(FILE)"), NULL, "<gexf"},
    {"GML", GRAPH_BY("networkx.read_gml(FILE)"), NULL, "graph ["},
    {"Parquet", TABLE_BY("pandas.read_parquet(FILE)"), NULL, "PAR1\x15", true},
    {"Excel's .xlsx", "by saving the sheet as CSV", "xl/workbook.xml"}};

static const char *after_line(const char *text) {
  text += strcspn(text, "\n");
  return text + (*text != '\0');
}

/* The third line begins with a code such as RUA, and the fourth with a Fortran format. */
static bool is_rutherford_boeing(const char *head) {
  const char *code = after_line(after_line(head));
  return strspn(code, "RCIPQSUHZAErcipqsuhzae") == 3 && strspn(code + 3, " ") >= 11 &&
         *after_line(code) == '(';
}

/* A matrix or a vector begins with the number of its class, in 4 or 8 bytes. */
static bool is_petsc(const char *head, size_t size) {
  const size_t at = size > 8 && !head[1] ? 5 : 1;
  return !*head && (has_magic(head, size, at, "\x12{P") || has_magic(head, size, at, "\x12{N"));
}

/* Passes over a byte-order mark, blanks, Pajek's comments, and XML's declarations and comments. */
static const char *after_preamble(const char *text) {
  for (;;) {
    text += strspn(text, "\xef\xbb\xbf \t\r\n");
    if (*text == '%')
      text = after_line(text);
    else if (*text == '<' && (text[1] == '?' || text[1] == '!') && strchr(text, '>'))
      text = strchr(text, '>') + 1;
    else
      return text;
  }
}

const struct foreign_format *foreign_by_content(const char *head, size_t size) {
  if (is_petsc(head, size))
    return &formats[PETSC];
  if (is_rutherford_boeing(head))
    return &formats[RUTHERFORD_BOEING];
  const char *text = after_preamble(head);
  for (const struct foreign_format *f = formats; f < formats + COUNT_OF(formats); f++)
    if (f->start && strncasecmp_l(text, f->start, strlen(f->start), c_locale()) == 0 &&
        (!f->binary || strlen(head) < size))
      return f;
  return NULL;
}

const struct foreign_format *foreign_by_member(const char *name) {
  for (const struct foreign_format *f = formats; f < formats + COUNT_OF(formats); f++)
    if (f->member && strlen(name) >= strlen(f->member) &&
        strcmp(name + strlen(name) - strlen(f->member), f->member) == 0)
      return f;
  return NULL;
}

spmv_status refuse_foreign(const char *path, const struct foreign_format *format) {
  return FAIL(SPMV_ERROR_FILE, "%s is in %s format, which spmv-jit does not read; convert it %s",
              path, format->name, format->conversion);
}
