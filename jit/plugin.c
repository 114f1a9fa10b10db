#include "jit/plugin.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Plug-ins are found from where this code lies, so an installation can be moved: beside the shared
 * library, or at a fixed path from a program that has the library linked in. */
static void find_folder(char folder[PATH_MAX]) {
  static const char anchor = 0;
  char origin[PATH_MAX] = "";
  Dl_info symbol;
  struct link_map *object = NULL;
  const char *relative = "spmv-jit";
  if (dladdr1(&anchor, &symbol, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name) {
    dlinfo(object, RTLD_DI_ORIGIN, origin);
  } else if (readlink("/proc/self/exe", origin, sizeof origin - 1) > 0) {
    *strrchr(origin, '/') = '\0';
    relative = SPMV_JIT_PLUGINS_FROM_PROGRAMS;
  }
  snprintf(folder, PATH_MAX, "%.*s/%s", PATH_MAX - 256, origin, relative);
}

/* dlerror gives only text, so this looks for the phrases that it uses when memory or descriptors
 * have run out. */
static void record_load_failure(const char *path, const char *cause, spmv_status status) {
  if (strstr(cause, "failed to map segment") || strstr(cause, "cannot map zero-fill") ||
      strstr(cause, "annot allocate"))
    record_failure(SPMV_ERROR_MEMORY, "there is not enough memory to load %s (%s)", path, cause);
  else
    record_failure(strstr(cause, "Too many open files") ? SPMV_ERROR_MEMORY : status, "%s", cause);
}

static const void *open_file(const char *folder, const char *name, spmv_status status) {
  char path[PATH_MAX + NAME_MAX + 1];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  /* The symbols stay local, because the program may have another LLVM of its own. */
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const char *const *table = library ? dlsym(library, PLUGIN_SYMBOL) : NULL;
  if (table && strcmp(*table, SPMV_JIT_VERSION) == 0)
    return table;
  if (table)
    record_failure(status, "%s belongs to spmv-jit %s, not to " SPMV_JIT_VERSION, path, *table);
  else
    record_load_failure(path, dlerror(), status);
  if (library)
    dlclose(library);
  return NULL;
}

const void *plugin_open(const char *pattern, spmv_status status) {
  char folder[PATH_MAX];
  struct dirent **files = NULL;
  const void *table = NULL;
  find_folder(folder);
  bool matched = false;
  const int count = scandir(folder, &files, NULL, versionsort);
  if (count < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
    record_failure(SPMV_ERROR_MEMORY, "cannot list %s: %s", folder, strerror(errno));
    return NULL;
  }
  for (int i = count - 1; i >= 0; i--) {
    if (!table && fnmatch(pattern, files[i]->d_name, 0) == 0) {
      matched = true;
      table = open_file(folder, files[i]->d_name, status);
    }
    free(files[i]);
  }
  free(files);
  if (!matched)
    record_failure(status, "there is no %s in %s", pattern, folder);
  return table;
}
