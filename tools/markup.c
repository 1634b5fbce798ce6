#include "tools/markup.h"

#include <glib.h>

xmlTextWriter *open_markup(FILE *out)
{
    return xmlNewTextWriter(xmlOutputBufferCreateFile(out, NULL));
}

void close_markup(xmlTextWriter *writer)
{
    xmlTextWriterEndDocument(writer);
    xmlFreeTextWriter(writer);
}

void open_tag(xmlTextWriter *writer, const char *tag, const char *class_name)
{
    xmlTextWriterStartElement(writer, BAD_CAST tag);
    if (class_name)
        xmlTextWriterWriteAttribute(writer, BAD_CAST "class", BAD_CAST class_name);
}

/* HTML does not know <td/>. */
void close_tag(xmlTextWriter *writer)
{
    xmlTextWriterFullEndElement(writer);
}

void put_attribute(xmlTextWriter *writer, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    xmlTextWriterWriteAttribute(writer, BAD_CAST name, BAD_CAST value);
}

__attribute__((format(printf, 2, 0))) static void put_list(xmlTextWriter *writer, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    xmlTextWriterWriteString(writer, BAD_CAST text);
}

void put_text(xmlTextWriter *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_list(writer, format, arguments);
    va_end(arguments);
}

void put_element(xmlTextWriter *writer, const char *tag, const char *class_name, const char *format, ...)
{
    open_tag(writer, tag, class_name);
    va_list arguments;
    va_start(arguments, format);
    put_list(writer, format, arguments);
    va_end(arguments);
    close_tag(writer);
}
