/* Random systems of each kind are solved, or refused for the right reason and with good advice. */
#include "base/random.h"
#include "files/generate.h"
#include "matrix/walk.h"
#include "tests/support/small_systems.h"

enum kind { WELL_POSED, ILL_CONDITIONED, BADLY_SCALED, PENALTY, CONSISTENT, INCONSISTENT, KINDS };

/* A grid of random springs. Each row sums to zero before `shift` is added to its diagonal. `wind`
 * makes it unsymmetric. */
static spmv_matrix *springs(uint64_t *state, double shift, double wind) {
  const int64_t width = 2 + random_below(state, 9), height = 1 + random_below(state, 7);
  const uint64_t seed = random_bits(state);
  spmv_matrix *A = matrix_generate(text("laplace2d:%dx%d", (int)width, (int)height));
  double *values = (double *)A->values, diagonal[MOST] = {0};
  for (struct walk w = walk_start(A); walk_next(&w);) {
    uint64_t spring = seed + (uint64_t)(smaller(w.row, w.column) * MOST + larger(w.row, w.column));
    values[w.entry] =
        w.row == w.column ? 0 : -0.1 - random_unit(&spring) - wind * (w.row > w.column);
    diagonal[w.row] -= values[w.entry];
  }
  for (struct walk w = walk_start(A); walk_next(&w);)
    if (w.row == w.column)
      values[w.entry] = diagonal[w.row] + shift;
  return A;
}

static struct small_system random_system(uint64_t *state, enum kind kind, struct variant variant) {
  const double digits = variant.type & SPMV_FLOAT ? 7 : 16;
  const bool singular = kind == CONSISTENT || kind == INCONSISTENT,
             windy = strcmp(variant.method, "cg") != 0 && !singular && random_below(state, 2);
  const double shift = singular                  ? 0
                       : kind == ILL_CONDITIONED ? pow(10, -digits * random_unit(state))
                                                 : 0.5;
  spmv_matrix *real = springs(state, shift, windy ? random_unit(state) : 0);
  const int64_t n = real->rows;
  double b[MOST] = {0}, scale[MOST] = {0}, angle[MOST] = {0}, mean = 0;
  for (int64_t i = 0; i < n; i++) {
    mean += (b[i] = random_unit(state)) / (double)n;
    scale[i] = kind == BADLY_SCALED ? pow(10, digits / 4 * random_unit(state)) : 1;
    angle[i] = variant.type & SPMV_COMPLEX ? 6 * random_unit(state) : 0;
  }
  /* A complex system is the real one with each unknown turned by an angle. */
  struct small_system system = {matrix_allocate(n, n, real->entries, variant.type)};
  const int parts = components(variant.type);
  for (int64_t i = 0; i <= n; i++)
    set_row_begin(system.A, i, row_begin(real, i));
  for (struct walk w = walk_start(real); walk_next(&w);) {
    const double penalty = kind == PENALTY && w.row == w.column && w.row % 5 == 0 ? 1e20 : 0,
                 value =
                     scale[w.row] * real_at(real->values, 0, w.entry) * scale[w.column] + penalty,
                 turn = angle[w.row] - angle[w.column];
    ((int32_t *)system.A->columns)[w.entry] = (int32_t)w.column;
    for (int part = 0; part < parts; part++)
      set_real((void *)system.A->values, variant.type, w.entry * parts + part,
               value * (part ? sin(turn) : cos(turn)));
  }
  const double size = pow(10, digits * (2 * random_unit(state) - 1));
  for (int64_t i = 0; i < n * parts; i++)
    set_real(system.b, variant.type, i,
             size * scale[i / parts] * (b[i / parts] - (kind == CONSISTENT ? mean : 0)) *
                 (i % parts ? sin(angle[i / parts]) : cos(angle[i / parts])));
  spmv_matrix_free(real);
  return system;
}

static void try_random_system(uint64_t seed, enum kind kind, struct variant variant) {
  uint64_t state = seed;
  struct small_system system = random_system(&state, kind, variant);
  const bool direct = strcmp(variant.method, "d4-direct") == 0,
             jacobi =
                 !direct && (kind == BADLY_SCALED || kind == PENALTY || random_below(&state, 2)),
             strict = random_below(&state, 2);
  /* A strict tolerance is at the edge of what the type can reach, or beyond it. */
  const double tolerance =
      usual_tolerance(variant.type) *
      (strict ? pow(variant.type & SPMV_FLOAT ? 1e-3 : 1e-9, random_unit(&state)) : 1);
  char options[64], message[1024];
  snprintf(options, sizeof options, "method=%s%s", variant.method,
           jacobi ? " preconditioner=jacobi" : "");
  const bool solved = solve_checked(&system, options, tolerance);
  snprintf(message, sizeof message, "seed %d: %s", (int)seed, solved ? "" : spmv_last_error());
  const char *advice = strstr(message, "use tolerance=");
  /* Rounded to float, a consistent system is inconsistent by not much less than the tolerance. */
  const bool single = variant.type & SPMV_FLOAT;
  if (kind == INCONSISTENT || (kind == CONSISTENT && system.outcome == SPMV_UNSOLVED))
    ck_assert_msg(strstr(message, "singular"), "%s", message);
  else if (!strict && kind != ILL_CONDITIONED && !(kind == CONSISTENT && single))
    ck_assert_msg(solved, "%s", message);
  else if (kind != ILL_CONDITIONED && kind != CONSISTENT)
    ck_assert_msg(solved || advice, "%s", message);
  if (advice) {
    memset(system.x, 0, sizeof system.x);
    ck_assert_msg(solve_checked(&system, options, strtod(strchr(advice, '=') + 1, NULL)),
                  "%s, and then %s", message, spmv_last_error());
  }
  spmv_matrix_free(system.A);
}

START_TEST(random_systems_are_judged_rightly) {
  const char *asked = getenv("SPMV_JIT_TEST_CASES");
  const uint64_t cases = asked ? strtoull(asked, NULL, 10) : testing_gpu() ? KINDS : 40 * KINDS;
  for (uint64_t seed = 0; seed < cases; seed++)
    try_random_system(seed, (enum kind)(seed % KINDS), variants[_i]);
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_loop_test(tests, random_systems_are_judged_rightly, 0, VARIANTS);
  return NULL;
}
