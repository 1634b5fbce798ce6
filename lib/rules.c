#include "lib/rules.h"

const struct rule rules[RULE_TOTAL] = {
#define RULE(id, name, standing, flags, text, source) {name, standing, flags, text, source},
#include "lib/rules/all.def"
};
