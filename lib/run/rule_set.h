/* Sets of rules. */
#pragma once

#include "lib/rules.h"
#include "lib/text.h"

struct rule_set {
    bool has_rule[RULE_TOTAL];
};

void rule_set_merge(struct rule_set *set, const struct rule_set *other);
/* Appends the names of the rules in `set`, separated by commas. */
void rule_set_format(const struct rule_set *set, struct text *text);
