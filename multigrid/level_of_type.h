/* Defines the functions of a level for one type of value. The file that includes this defines FLAGS
 * as the type's flags, and NAME as the name to give their table. */
#include "multigrid/galerkin_of_type.h"
#include "multigrid/prolongator_of_type.h"
#include "multigrid/survey_of_type.h"

const struct level_functions NAME = {survey, prolongator, galerkin};
