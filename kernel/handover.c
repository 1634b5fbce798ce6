#include "kernel/handover.h"

struct handover handover;

void notice(const char *format, ...)
{
    if (handover.notice_count == NOTICE_LIMIT)
        return;
    struct text text = text_in(handover.notices[handover.notice_count++], sizeof(handover.notices[0]));
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
}
