/* ---- The epilogues of Chebyshev's recurrences. A `before` of NULL is zero ---- */
#pragma once

/* next = x + momentum (x - before) + stride D^-1 (b - next), where `next` holds A x. */
struct smoothing {
  double stride[2], momentum[2];
  void *next;
  const void *x, *b, *inverse_diagonal, *before;
};

/* next += shift latest - before, and then sum += coefficient next. Gives |next|^2. */
struct recurrence {
  double shift[2], coefficient[2];
  void *next, *sum;
  const void *latest, *before;
};
#if PASS_BODIES

INLINE struct sums smoothing_at(const struct smoothing *on, int64_t i) {
  const scalar change = on->before ? subtract(AT(on->x), AT(on->before)) : AT(on->x);
  AT(on->next) = plus(plus(AT(on->x), on->momentum, change), on->stride,
                      multiply(AT(on->inverse_diagonal), subtract(AT(on->b), AT(on->next))));
  return no_sums();
}

INLINE struct sums recurrence_at(const struct recurrence *on, int64_t i) {
  const scalar next = AT(on->next) =
      plus(on->before ? subtract(AT(on->next), AT(on->before)) : AT(on->next), on->shift,
           AT(on->latest));
  AT(on->sum) = plus(AT(on->sum), on->coefficient, next);
  return with_size(no_sums(), next);
}
#endif
