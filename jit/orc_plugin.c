/* The linker plug-in: LLVM's ORC, through its C API. It is built once for each LLVM installed. */
#include "jit/plugin.h"

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Orc.h>
#include <llvm-c/Target.h>
#include <stdbool.h>
#include <stdio.h>

/* This is never disposed of, because a kernel may be in use until the process ends. */
static LLVMOrcLLJITRef jit;

static bool failed(LLVMErrorRef error, char message[MESSAGE_BYTES]) {
  if (!error)
    return false;
  char *text = LLVMGetErrorMessage(error);
  if (!*message)
    snprintf(message, MESSAGE_BYTES, "%s", text);
  LLVMDisposeErrorMessage(text);
  return true;
}

/* ORC gives the cause of a failed link to a callback, which by default prints it. This one keeps
 * it. */
static char reported[MESSAGE_BYTES];
static void report(void *context, LLVMErrorRef error) { failed(error, context); }

static bool start(char message[MESSAGE_BYTES]) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  if (failed(LLVMOrcCreateLLJIT(&jit, NULL), message))
    return false;
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), report, reported);
  /* Clang calls memset and memcpy even in freestanding code. */
  LLVMOrcDefinitionGeneratorRef process = NULL;
  if (failed(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(
                 &process, LLVMOrcLLJITGetGlobalPrefix(jit), NULL, NULL),
             message))
    return false;
  LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit), process);
  return true;
}

static void unload(void *handle) {
  LLVMErrorRef error = LLVMOrcResourceTrackerRemove(handle);
  if (error)
    LLVMConsumeError(error);
  LLVMOrcReleaseResourceTracker(handle);
  LLVMOrcSymbolStringPoolClearDeadEntries(
      LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit)));
}

static void *load(const void *object, size_t size, const char *symbol, void **handle,
                  char message[MESSAGE_BYTES]) {
  *message = *reported = '\0';
  if (!jit && !start(message))
    return NULL;
  LLVMOrcResourceTrackerRef tracker =
      LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
  LLVMMemoryBufferRef copy = LLVMCreateMemoryBufferWithMemoryRangeCopy(object, size, symbol);
  LLVMOrcExecutorAddress address = 0;
  if (failed(LLVMOrcLLJITAddObjectFileWithRT(jit, tracker, copy), message) ||
      failed(LLVMOrcLLJITLookup(jit, &address, symbol), message)) {
    if (*reported)
      snprintf(message, MESSAGE_BYTES, "%s", reported);
    unload(tracker);
    return NULL;
  }
  *handle = tracker;
  return (void *)(uintptr_t)address;
}

__attribute__((visibility("default"))) const struct linker_plugin spmv_jit_plugin = {
    SPMV_JIT_VERSION, "LLVM " LLVM_VERSION_STRING, load, unload};
