/* Defines the scattering for one type of value. The file that includes this defines FLAGS as the
 * type's flags, and NAME as the name to give the function. */
#define FLOAT (FLAGS & 1)
#define COMPLEX (FLAGS >> 1 & 1)
#include "runtime/operators/scatter.h"

#include "templates/cpu/scalar.h"

INLINE void scatter(const struct scattered on, size_t size, int64_t vectors) {
  const int base = index_base(on.flags);
  for (int64_t j = on.first; j < on.end; j++) {
    const scalar *restrict x = (const scalar *)on.x + j * on.ldx, first_x = *x;
    const int64_t end = integer_at(on.offsets, offset_size(on.flags), j + 1) - base;
    for (int64_t k = integer_at(on.offsets, offset_size(on.flags), j) - base; k < end; k++) {
      scalar *restrict sums =
          (scalar *)on.sums + (integer_at(on.indices, size, k) - base) * vectors;
      scalar value = ((const scalar *)on.values)[k];
#if COMPLEX
      value.im = on.conjugates ? -value.im : value.im;
#endif
      for (int64_t v = 0; v < vectors; v++)
        sums[v] = multiply_add(sums[v], value, vectors == 1 ? first_x : x[v]);
    }
  }
}

/* Constant arguments give each common case a loop without branches. */
VECTORISED static void scatter_any(const struct scattered *on) {
  if (on->vectors > 1)
    scatter(*on, index_size(on->flags), on->vectors);
  else if (index_size(on->flags) == 4)
    scatter(*on, 4, 1);
  else
    scatter(*on, 8, 1);
}

void NAME(const struct scattered *on) { scatter_any(on); }
