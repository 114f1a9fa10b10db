/* One line on a terminal that says what is being done. Quick work never shows it. */
#include "base/clock.h"
#include "cli/command.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char current[128];
static bool started, shown;

static void *keep_drawing(void *unused) {
  enum { TICK_MICROSECONDS = 500000 };
  const double start = clock_seconds();
  while (usleep(TICK_MICROSECONDS) == 0) {
    pthread_mutex_lock(&lock);
    if (*current)
      shown = fprintf(stderr, "\r%s... %.0f s\033[K", current, clock_seconds() - start) > 0;
    pthread_mutex_unlock(&lock);
  }
  return unused;
}

void show_progress(const char *activity) {
  pthread_t thread;
  if (!started && (!activity || !isatty(STDERR_FILENO)))
    return;
  if (!started)
    started = pthread_create(&thread, NULL, keep_drawing, NULL) == 0;
  pthread_mutex_lock(&lock);
  snprintf(current, sizeof current, "%s", activity ? activity : "");
  if (shown && !activity)
    shown = fputs("\r\033[K", stderr) < 0;
  pthread_mutex_unlock(&lock);
}
