#include "runtime/tune/distributed/shared_compile.h"

#include "runtime/tune/distributed/exchange.h"

struct making {
  struct compilation compilation;
  const struct options *options;
  struct provenance *provenance;
};

static void make_object(void *argument, struct buffer *object) {
  const struct making *on = argument;
  if (obtain_object(&on->compilation, on->options, object, on->provenance))
    buffer_free(object);
}

spmv_status make_together(const spmv_team *team, void *room, struct planner *planner,
                          const struct assignment *assignment, struct executor **executor) {
  struct program program = {0};
  struct buffer object = {0};
  const bool written = assignment && !is_made_prebuilt(assignment) &&
                       !program_write(&program, &assignment->problem, &assignment->candidate);
  struct making making = {program_compilation(&program),
                          written ? assignment->problem.options : NULL, &planner->provenance};
  const struct digest key = written ? compilation_key(&making.compilation) : (struct digest){0};
  const spmv_status status = team_share(team, room, key, make_object, &making, &object);
  planner->provenance.object = object;
  planner->provenance.key = key;
  *executor = assignment && !status ? planner_make(planner, assignment) : NULL;
  buffer_free(&planner->provenance.object);
  program_free(&program);
  return status;
}
