/* ---- Floating-point traps ----
 * A program may ask for a signal at each invalid operation or overflow. Kernels do arithmetic on
 * padding and then discard it, so they run with those traps masked. */
#pragma once

/* A thread's mode is the register that holds its rounding and its traps. */
#if defined(__SSE__)
static inline unsigned long float_mode(void) { return __builtin_ia32_stmxcsr(); }
static inline void set_float_mode(unsigned long mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
static inline unsigned long without_traps(unsigned long mode) { return mode | 0x1f80; }
#elif defined(__aarch64__)
static inline unsigned long float_mode(void) {
  unsigned long mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static inline void set_float_mode(unsigned long mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
static inline unsigned long without_traps(unsigned long mode) { return mode & ~0x9f00UL; }
#else
static inline unsigned long float_mode(void) { return 0; }
static inline void set_float_mode(unsigned long mode) { (void)mode; }
static inline unsigned long without_traps(unsigned long mode) { return mode; }
#endif

/* Writing the register is slow, so these write it only if the program has traps on. */
static inline unsigned long mask_traps(void) {
  const unsigned long mode = float_mode();
  if (without_traps(mode) != mode)
    set_float_mode(without_traps(mode));
  return mode;
}

static inline void restore_traps(unsigned long mode) {
  if (without_traps(mode) != mode)
    set_float_mode(mode);
}
