#include "formulas/operations.h"

#define ELEMENTWISE_ROW(ID, function, spelling, operands, traits)                                  \
  [DO_##ID] = {#function, spelling, operands, traits},
const struct elementwise elementwise[] = {FOR_EACH_ARITHMETIC(ELEMENTWISE_ROW)
                                              FOR_EACH_FUNCTION(ELEMENTWISE_ROW)};

#define REDUCTION_ROW(ID, function, spelling, identity) [DO_##ID] = {spelling, #identity},
const struct reduction reductions[] = {FOR_EACH_REDUCTION(REDUCTION_ROW)};

int operand_count(enum opcode code) {
  if (is_elementwise(code))
    return elementwise[code].operands;
  return code != DO_NUMBER && code != DO_NAME && code != DO_ENTRY && code != DO_SCALAR &&
         code != DO_LOAD;
}
