/* For a linker plug-in that is tied to no one LLVM, as a wheel's must be. When it is loaded, it
 * looks for the newest libLLVM on the machine, and fills a table with the functions that it calls.
 * Their C interface has not changed since LLVM 14. */
#ifndef SPMV_JIT_ANY_LLVM_H
#define SPMV_JIT_ANY_LLVM_H

#include <dlfcn.h>
#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Orc.h>
#include <llvm-c/Target.h>
#include <stdbool.h>
#include <stdio.h>

/* clang-format off */
#define FOR_EACH_FUNCTION(X)                                                                       \
  X(LLVM_NATIVE_TARGETINFO) X(LLVM_NATIVE_TARGET) X(LLVM_NATIVE_TARGETMC) X(LLVM_NATIVE_ASMPRINTER) \
  X(LLVMGetErrorMessage) X(LLVMDisposeErrorMessage) X(LLVMConsumeError)                            \
  X(LLVMCreateMemoryBufferWithMemoryRangeCopy) X(LLVMOrcCreateLLJIT)                               \
  X(LLVMOrcLLJITGetExecutionSession) X(LLVMOrcLLJITGetGlobalPrefix) X(LLVMOrcLLJITGetMainJITDylib) \
  X(LLVMOrcLLJITAddObjectFileWithRT) X(LLVMOrcLLJITLookup)                                         \
  X(LLVMOrcExecutionSessionSetErrorReporter) X(LLVMOrcExecutionSessionGetSymbolStringPool)         \
  X(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess) X(LLVMOrcJITDylibAddGenerator)           \
  X(LLVMOrcJITDylibCreateResourceTracker) X(LLVMOrcResourceTrackerRemove)                          \
  X(LLVMOrcReleaseResourceTracker) X(LLVMOrcSymbolStringPoolClearDeadEntries)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define MEMBER(function) __typeof__(function) *function;
static struct {
  FOR_EACH_FUNCTION(MEMBER)
} llvm;
#define LLVM(function) (llvm.function)

/* It stays empty if no LLVM is found. */
static char description[32];

static bool take_functions(void *library) {
  bool whole = library;
#define NAME_OF(function) #function
#define TAKE(function)                                                                             \
  whole = whole && (llvm.function = (__typeof__(function) *)dlsym(library, NAME_OF(function)));
  FOR_EACH_FUNCTION(TAKE)
  return whole;
}

__attribute__((constructor)) static void find_llvm(void) {
  enum { OLDEST = 14, NEWEST = 40 };
  static const char *const names[][2] = {
      {"libLLVM.so.", ".1"}, {"libLLVM-", ".so.1"}, {"libLLVM-", ".so"}};
  for (int version = NEWEST; version >= OLDEST && !*description; version--)
    for (size_t i = 0; i < sizeof names / sizeof *names && !*description; i++) {
      char name[32];
      snprintf(name, sizeof name, "%s%d%s", names[i][0], version, names[i][1]);
      if (take_functions(dlopen(name, RTLD_NOW | RTLD_LOCAL)))
        snprintf(description, sizeof description, "LLVM %d", version);
    }
}

#endif
