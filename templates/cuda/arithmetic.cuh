/* ---- The CPU's names for arithmetic, which the passes are written with ---- */

#define INLINE DEVICE
DEVICE scalar to_scalar(const double parts[2]) { return scalar_of(parts[0], parts[1]); }
DEVICE scalar multiply(scalar a, scalar b) { return times(a, b); }
DEVICE scalar multiply_add(scalar sum, scalar a, scalar b) { return sum + times(a, b); }
