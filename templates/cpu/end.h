#if X86_LEVEL
#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
