/* The options that only solvers have. */
#include "base/number.h"
#include "solvers/solver.h"

#include <stdio.h>

static const struct solver_method *const methods[] = {
    &bicgstab_method, &cg_method, &d4_bicgstab_method, &d4_direct_method, &walk_method};

static spmv_status valid_if(bool valid, const char *key, const char *value, const char *takes) {
  return valid ? SPMV_OK
               : FAIL(SPMV_ERROR_ARGUMENT, "%s=%.64s is not valid; %s takes %s", key, value, key,
                      takes);
}

static bool parse_fraction(const char *value, double *fraction) {
  char word[64];
  return snprintf(word, sizeof word, "%s", value) < (int)sizeof word &&
         parse_real(word, fraction) && isgreater(*fraction, 0) && *fraction <= 1;
}

spmv_status settings_set(struct settings *settings, const char *key, const char *value) {
  if (strcmp(key, "method") == 0) {
    int i = 0;
    while (i < COUNT_OF(methods) && strcmp(methods[i]->name, value) != 0)
      i++;
    settings->method = i < COUNT_OF(methods) ? methods[i] : NULL;
    return valid_if(settings->method, key, value, "bicgstab|cg|d4-bicgstab|d4-direct|walk");
  }
  if (strcmp(key, "preconditioner") == 0) {
    settings->jacobi = strcmp(value, "jacobi") == 0;
    return valid_if(settings->jacobi || strcmp(value, "none") == 0, key, value, "none|jacobi");
  }
  if (strcmp(key, "grid") == 0) {
    settings->grid[2] = 1;
    return valid_if(parse_extents(value, settings->grid, 3) >= 2, key, value, "NxM or NxMxK");
  }
  if (strcmp(key, "tolerance") == 0 || strcmp(key, "restart") == 0)
    return valid_if(parse_fraction(value, *key == 't' ? &settings->tolerance : &settings->restart),
                    key, value, "a number above 0 and at most 1");
  if (strcmp(key, "iterations") == 0)
    return valid_if(parse_integer(value, &settings->iterations) && settings->iterations > 0, key,
                    value, "1..");
  if (option_set(&settings->plan, key, value) == SPMV_OK)
    return SPMV_OK;
  return FAIL(SPMV_ERROR_ARGUMENT, "%s%s", spmv_last_error(),
              strstr(spmv_last_error(), "the options are")
                  ? ", method, tolerance, iterations, preconditioner, grid, restart"
                  : "");
}

static spmv_status set_from_word(void *settings, const char *key, const char *value) {
  return settings_set(settings, key, value);
}

spmv_solver *spmv_solver_create_with_progress(const spmv_matrix *matrix, const char *options,
                                              spmv_progress *report, void *context) {
  struct settings settings = {0};
  if (!matrix)
    record_missing_matrix();
  return !matrix || options_read(&settings.plan, NULL) ||
                 for_each_option(options, set_from_word, &settings)
             ? NULL
             : solver_create(matrix, &settings, report, context);
}

spmv_solver *spmv_solver_create(const spmv_matrix *matrix, const char *options) {
  return spmv_solver_create_with_progress(matrix, options, NULL, NULL);
}
