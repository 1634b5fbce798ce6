#include "lib/run/rule_set.h"

void rule_set_merge(struct rule_set *set, const struct rule_set *other)
{
    for (enum rule_id rule = 0; rule < RULE_TOTAL; rule++)
        set->has_rule[rule] |= other->has_rule[rule];
}

void rule_set_format(const struct rule_set *set, struct text *text)
{
    const size_t start = text->length;
    for (enum rule_id rule = 0; rule < RULE_TOTAL; rule++)
        if (set->has_rule[rule])
            text_add(text, "%s%s", text->length > start ? "," : "", rules[rule].name);
}
