/* As much of CUDA C++ as the templates use, for the host's compiler. It comes after threads.h. */
static const machine *this_machine;

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
/* Blocks run one at a time, so one copy serves them all. */
#define __shared__ static __attribute__((section("shared_memory")))
#define threadIdx (this_machine->thread)
#define blockIdx (this_machine->block)
#define gridDim (this_machine->grid)

template <typename T> struct alignas(2 * sizeof(T)) two_of {
  T x, y;
};
typedef two_of<signed char> char2;
typedef two_of<float> float2;
typedef two_of<double> double2;

/* A GPU faults on a load that is not aligned to its own size. */
template <typename T> static T __ldg(const T *at) {
  const volatile unsigned long address = (unsigned long)at;
  if (address % sizeof(T))
    __builtin_trap();
  T value;
  __builtin_memcpy(&value, at, sizeof value);
  return value;
}
template <typename T> static T __ldcs(const T *at) { return __ldg(at); }
template <typename T> static T __ldcg(const T *at) { return __ldg(at); }

/* One thread runs at a time. */
static inline void __threadfence() {}
static inline unsigned atomicInc(unsigned *at, unsigned most) {
  const unsigned old = *at;
  *at = old >= most ? 0 : old + 1;
  return old;
}

/* Nothing is fused across a volatile. */
template <typename T> static T rounded(volatile T product) { return product; }
static inline float __fmul_rn(float a, float b) { return rounded<float>(a * b); }
static inline double __dmul_rn(double a, double b) { return rounded<double>(a * b); }
template <typename T> static T min(T a, T b) { return a < b ? a : b; }
#define MATH_FUNCTION(name)                                                                        \
  static inline float name(float a) { return __builtin_##name##f(a); }                             \
  static inline double name(double a) { return __builtin_##name(a); }
MATH_FUNCTION(fabs)
MATH_FUNCTION(sqrt)
MATH_FUNCTION(exp)
MATH_FUNCTION(log)
MATH_FUNCTION(sin)
MATH_FUNCTION(cos)
MATH_FUNCTION(tanh)
static inline float pow(float a, float b) { return __builtin_powf(a, b); }
static inline double pow(double a, double b) { return __builtin_pow(a, b); }
static inline float __int_as_float(int bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}
static inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
static inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
static inline void __syncthreads() { this_machine->barrier(); }
static inline void __syncwarp() { this_machine->exchange(0xffffffff, 0); }

template <typename T> static T __shfl_sync(unsigned mask, T value, int lane) {
  unsigned long word = 0;
  __builtin_memcpy(&word, &value, sizeof value);
  __builtin_memcpy(&value, this_machine->exchange(mask, word) + (lane & 31), sizeof value);
  return value;
}

static inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const unsigned long *votes = this_machine->exchange(mask, vote);
  unsigned ballot = 0;
  for (int lane = 0; lane < 32; lane++)
    ballot |= (unsigned)votes[lane] << lane;
  return ballot;
}

/* All ones is NaN as a real and -1 as an index. The sanitizer's red zones are in the section too.
 */
extern "C" __attribute__((weak, visibility("hidden"))) long __start_shared_memory[],
    __stop_shared_memory[];
__attribute__((no_sanitize("address", "undefined"))) static void poison_shared() {
  for (volatile long *word = __start_shared_memory; word + 1 <= __stop_shared_memory; word++)
    *word = -1;
}

/* Unpacks a launch's arguments by the kernel's own parameter types. */
template <auto kernel> struct entry_of;
template <typename... P, void (*kernel)(P...)> struct entry_of<kernel> {
  template <unsigned long... I> static void call(void **parameters) {
    kernel(*(P *)parameters[I]...);
  }
  static void run(const machine *machine, void **parameters) {
    this_machine = machine;
    call<__integer_pack(sizeof...(P))...>(parameters);
  }
  static constexpr kernel_entry entry = {run, poison_shared, {sizeof(P)...}};
};
#define EXPORT_KERNEL(name) extern "C" const kernel_entry name##_entry = entry_of<name>::entry;
