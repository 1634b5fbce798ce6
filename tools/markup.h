/* Writes XML or HTML through libxml2, which keeps text as text. */
#pragma once

#include "lib/base.h"

#include <libxml/xmlwriter.h>

/* What is written through the result goes to `out`, until close_markup(). */
xmlTextWriter *open_markup(FILE *out);
void close_markup(xmlTextWriter *writer);

/* `class_name` may be NULL. */
void open_tag(xmlTextWriter *writer, const char *tag, const char *class_name);
void close_tag(xmlTextWriter *writer);
void put_attribute(xmlTextWriter *writer, const char *name, const char *format, ...) PRINTF(3);
void put_text(xmlTextWriter *writer, const char *format, ...) PRINTF(2);
/* A whole element with text in it */
void put_element(xmlTextWriter *writer, const char *tag, const char *class_name, const char *format, ...) PRINTF(4);
