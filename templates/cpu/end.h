#if X86_VERSION
#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
