/* The options that only solvers have. */
#include "base/number.h"
#include "runtime/plan/option_validation.h"
#include "solvers/solver.h"

#include <stdio.h>

static const struct solver_method *const methods[] = {&bicgstab_method,  &cg_method,
                                                      &gmres_method,     &d4_bicgstab_method,
                                                      &d4_direct_method, &walk_method};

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
    return valid_if(settings->method, key, value, "bicgstab|cg|gmres|d4-bicgstab|d4-direct|walk");
  }
  if (strcmp(key, "preconditioner") == 0) {
    struct options inverse = {0};
    const bool known = option_set(&inverse, "inverse", value) == SPMV_OK;
    settings->preconditioner = inverse.inverse;
    return valid_if(known && inverse.inverse != INVERSE_LOWER && inverse.inverse != INVERSE_UPPER,
                    key, value, "none|jacobi|sgs|ilu0|ic0|chebyshev");
  }
  if (strcmp(key, "grid") == 0) {
    settings->grid[2] = 1;
    return valid_if(parse_extents(value, settings->grid, 3) >= 2, key, value, "NxM or NxMxK");
  }
  if (strcmp(key, "tolerance") == 0)
    return valid_if(parse_fraction(value, &settings->tolerance), key, value,
                    "a number above 0 and at most 1");
  if (strcmp(key, "restart") == 0) {
    int64_t count = 0;
    const bool counts = parse_integer(value, &count) && count > 0 && count <= INT32_MAX;
    settings->restart = (double)count;
    return valid_if(counts || parse_fraction(value, &settings->restart), key, value,
                    "a number above 0 and at most 1 for a walk, or a whole number for gmres");
  }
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

/* Returns an option that was given, but that the method has no use for; or NULL. */
static const char *unused_option(const struct settings *settings) {
  const struct solver_method *method = settings->method;
  const bool walk = method == &walk_method, direct = method == &d4_direct_method;
  /* A walk's error is bounded from its own products, so those must be with the true weights. */
  if (walk && (settings->plan.storage || settings->plan.symmetry))
    return settings->plan.storage ? "storage=float" : "symmetry=assume";
  if (settings->preconditioner && (direct || walk))
    return "preconditioner";
  if (settings->preconditioner > INVERSE_JACOBI && method == &d4_bicgstab_method)
    return "preconditioner but jacobi";
  if (settings->grid[0] && !direct && method != &d4_bicgstab_method)
    return "grid";
  return settings->restart != 0 && !walk && method != &gmres_method ? "restart" : NULL;
}

spmv_status check_settings(const struct settings *settings) {
  const struct solver_method *method = settings->method;
  const double restart = settings->restart;
  if (unused_option(settings))
    return FAIL(SPMV_ERROR_ARGUMENT, "method=%s has no %s", method->name, unused_option(settings));
  if (method == &walk_method ? restart > 1 : restart != floor(restart))
    return FAIL(SPMV_ERROR_ARGUMENT, "restart=%g is not valid; restart takes %s", restart,
                method == &walk_method ? "a number above 0 and at most 1"
                                       : "a whole number of iterations for gmres");
  if (settings->plan.inverse)
    return FAIL(SPMV_ERROR_ARGUMENT, "a solver takes its inverse as the option preconditioner");
  struct options options = settings->plan;
  options.inverse = settings->preconditioner > INVERSE_JACOBI ? settings->preconditioner : 0;
  return check_options(&options);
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
