#include "codegen/model/fit.h"

/* Changing a price by some factor counts as much as mispredicting this many products by it. */
static const double inertia = 2;

/* Fewer threads than this do not show where a large machine's memory would saturate. */
enum { SATURATING_THREADS = 8 };

static double squared_errors(const struct prices *prices, const struct target *target,
                             const struct observation *observations, int count) {
  double sum = 0;
  for (const struct observation *seen = observations; seen < observations + count; seen++)
    sum +=
        pow(log(predict_seconds(&seen->demand, prices, target, seen->threads) / seen->seconds), 2);
  return sum;
}

double fit_error(const struct prices *prices, const struct target *target,
                 const struct observation *observations, int count) {
  return exp(sqrt(squared_errors(prices, target, observations, count) / count));
}

static double penalty(const struct prices *prices, const struct prices *old) {
  double sum = 0;
  for (enum price price = FREE + 1; price < PRICE_COUNT; price++)
    sum += inertia * pow(log(prices->of[price] / old->of[price]), 2);
  return sum;
}

/* This is a pattern search. Each price in turn is scaled up or down while that helps, and the
 * factor shrinks when none does. The model is not linear in its prices, and there are only some
 * thirty. */
void fit_prices(struct prices *prices, const struct target *target,
                const struct observation *observations, int count) {
  enum { HALVINGS = 7 };
  const struct prices old = *prices;
  bool saturates = false;
  for (int i = 0; i < count; i++)
    saturates |= observations[i].threads >= SATURATING_THREADS;
  double least = squared_errors(prices, target, observations, count);
  for (int halvings = 0; halvings < HALVINGS;) {
    const double before = least, factor = exp(ldexp(0.4, -halvings));
    for (enum price price = FREE + 1; price < PRICE_COUNT; price++)
      for (int up = 0; up < 2 && (price != MACHINE_KILOBYTE || saturates); up++) {
        struct prices moved = *prices;
        moved.of[price] *= up ? factor : 1 / factor;
        const double error =
            squared_errors(&moved, target, observations, count) + penalty(&moved, &old);
        if (error < least) {
          least = error;
          *prices = moved;
        }
      }
    halvings += least == before;
  }
}
