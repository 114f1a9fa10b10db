/* The linker plug-in: LLVM's ORC, through its C API. It is built once for each LLVM installed, or
 * for a wheel just once, as ANY_LLVM. */
#include "jit/plugin.h"

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Orc.h>
#include <llvm-c/Target.h>
#include <stdbool.h>
#include <stdio.h>

#ifdef ANY_LLVM
#include "jit/any_llvm.h"
#else
#define LLVM(function) (function)
static const char description[] = "LLVM " LLVM_VERSION_STRING;
#endif

/* This is never disposed of, because a kernel may be in use until the process ends. */
static LLVMOrcLLJITRef jit;

static bool failed(LLVMErrorRef error, char message[MESSAGE_BYTES]) {
  if (!error)
    return false;
  char *text = LLVM(LLVMGetErrorMessage)(error);
  if (!*message)
    snprintf(message, MESSAGE_BYTES, "%s", text);
  LLVM(LLVMDisposeErrorMessage)(text);
  return true;
}

/* ORC gives the cause of a failed link to a callback, which by default prints it. This one keeps
 * it. */
static char reported[MESSAGE_BYTES];
static void report(void *context, LLVMErrorRef error) { failed(error, context); }

static bool start(char message[MESSAGE_BYTES]) {
  LLVM(LLVM_NATIVE_TARGETINFO)();
  LLVM(LLVM_NATIVE_TARGET)();
  LLVM(LLVM_NATIVE_TARGETMC)();
  LLVM(LLVM_NATIVE_ASMPRINTER)();
  if (failed(LLVM(LLVMOrcCreateLLJIT)(&jit, NULL), message))
    return false;
  LLVM(LLVMOrcExecutionSessionSetErrorReporter)(LLVM(LLVMOrcLLJITGetExecutionSession)(jit), report,
                                                reported);
  /* Clang calls memset and memcpy even in freestanding code. */
  LLVMOrcDefinitionGeneratorRef process = NULL;
  if (failed(LLVM(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess)(
                 &process, LLVM(LLVMOrcLLJITGetGlobalPrefix)(jit), NULL, NULL),
             message))
    return false;
  LLVM(LLVMOrcJITDylibAddGenerator)(LLVM(LLVMOrcLLJITGetMainJITDylib)(jit), process);
  return true;
}

static void unload(void *handle) {
  LLVMErrorRef error = LLVM(LLVMOrcResourceTrackerRemove)(handle);
  if (error)
    LLVM(LLVMConsumeError)(error);
  LLVM(LLVMOrcReleaseResourceTracker)(handle);
  LLVM(LLVMOrcSymbolStringPoolClearDeadEntries)(
      LLVM(LLVMOrcExecutionSessionGetSymbolStringPool)(LLVM(LLVMOrcLLJITGetExecutionSession)(jit)));
}

static void *load(const void *object, size_t size, const char *symbol, void **handle,
                  char message[MESSAGE_BYTES]) {
  *message = *reported = '\0';
  if (!jit && !start(message))
    return NULL;
  LLVMOrcResourceTrackerRef tracker =
      LLVM(LLVMOrcJITDylibCreateResourceTracker)(LLVM(LLVMOrcLLJITGetMainJITDylib)(jit));
  LLVMMemoryBufferRef copy = LLVM(LLVMCreateMemoryBufferWithMemoryRangeCopy)(object, size, symbol);
  LLVMOrcExecutorAddress address = 0;
  if (failed(LLVM(LLVMOrcLLJITAddObjectFileWithRT)(jit, tracker, copy), message) ||
      failed(LLVM(LLVMOrcLLJITLookup)(jit, &address, symbol), message)) {
    if (*reported)
      snprintf(message, MESSAGE_BYTES, "%s", reported);
    unload(tracker);
    return NULL;
  }
  *handle = tracker;
  return (void *)(uintptr_t)address;
}

__attribute__((visibility("default")))
const struct linker_plugin spmv_jit_plugin = {SPMV_JIT_VERSION, description, load, unload};
