#include "runtime/tune/distributed/shared_compile.h"

#include "runtime/tune/distributed/exchange.h"

struct compilation {
  struct job job;
  const struct options *options;
  struct provenance *provenance;
};

static void make_object(void *argument, struct buffer *object) {
  const struct compilation *on = argument;
  if (obtain_object(&on->job, on->options, object, on->provenance))
    buffer_free(object);
}

spmv_status make_together(const spmv_team *team, void *room, struct planner *planner,
                          const struct order *order, struct executor **executor) {
  struct program program = {0};
  struct buffer object = {0};
  const bool written = order && !is_made_prebuilt(order) &&
                       !program_write(&program, &order->problem, &order->candidate);
  struct compilation compilation = {program_job(&program), written ? order->problem.options : NULL,
                                    &planner->provenance};
  const struct digest key = written ? job_key(&compilation.job) : (struct digest){0};
  const spmv_status status = team_share(team, room, key, make_object, &compilation, &object);
  planner->provenance.object = object;
  planner->provenance.key = key;
  *executor = order && !status ? planner_make(planner, order) : NULL;
  buffer_free(&planner->provenance.object);
  program_free(&program);
  return status;
}
