#include "tools/html/table.h"

static void open_heading(xmlTextWriter *page, const char *class_name, const char *headings)
{
    open_tag(page, "div", "scroll");
    open_tag(page, "table", class_name);
    open_tag(page, "thead", NULL);
    open_tag(page, "tr", NULL);
    g_auto(GStrv) names = g_strsplit(headings ? headings : "", "|", -1);
    for (char **name = names; *name; name++)
        put_element(page, "th", NULL, "%s", *name);
}

static void close_heading(xmlTextWriter *page)
{
    close_tag(page);
    close_tag(page);
    open_tag(page, "tbody", NULL);
}

void open_table(xmlTextWriter *page, const char *class_name, const char *headings)
{
    open_heading(page, class_name, headings);
    close_heading(page);
}

void close_table(xmlTextWriter *page)
{
    close_tag(page);
    close_tag(page);
    close_tag(page);
}

void put_row(xmlTextWriter *page, const char *class_name, ...)
{
    open_tag(page, "tr", class_name);
    va_list cells;
    va_start(cells, class_name);
    for (const char *cell; (cell = va_arg(cells, const char *));)
        put_element(page, "td", NULL, "%s", cell);
    va_end(cells);
    close_tag(page);
    put_text(page, "\n");
}

static void free_row(void *pointer)
{
    struct matrix_row *row = pointer;
    g_free(row->name);
    g_array_unref(row->values);
    g_free(row);
}

struct matrix *matrix_new(void)
{
    struct matrix *matrix = g_new(struct matrix, 1);
    matrix->rows = g_ptr_array_new_with_free_func(free_row);
    matrix->columns = g_ptr_array_new_with_free_func(g_free);
    matrix->rows_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return matrix;
}

void matrix_free(struct matrix *matrix)
{
    g_hash_table_unref(matrix->rows_by_name);
    g_ptr_array_unref(matrix->rows);
    g_ptr_array_unref(matrix->columns);
    g_free(matrix);
}

struct matrix_row *matrix_row(struct matrix *matrix, const char *name)
{
    struct matrix_row *row = g_hash_table_lookup(matrix->rows_by_name, name);
    if (row)
        return row;
    row = g_new(struct matrix_row, 1);
    *row = (struct matrix_row){.name = g_strdup(name), .values = g_array_new(false, true, sizeof(uint64_t))};
    g_ptr_array_add(matrix->rows, row);
    g_hash_table_insert(matrix->rows_by_name, row->name, row);
    return row;
}

void matrix_raise(struct matrix *matrix, struct matrix_row *row, const char *column, uint64_t value)
{
    guint index = matrix->columns->len;
    if (!g_ptr_array_find_with_equal_func(matrix->columns, column, g_str_equal, &index) && index < MATRIX_COLUMNS)
        g_ptr_array_add(matrix->columns, g_strdup(column));
    if (index == MATRIX_COLUMNS)
        return;
    g_array_set_size(row->values, MAX(row->values->len, index + 1));
    g_array_index(row->values, uint64_t, index) = MAX(matrix_value(row, index), value);
}

uint64_t matrix_value(const struct matrix_row *row, uint32_t column)
{
    return column < row->values->len ? g_array_index(row->values, uint64_t, column) : 0;
}

void open_matrix(xmlTextWriter *page, const struct matrix *matrix, const char *class_name, const char *first)
{
    open_heading(page, class_name, first);
    for (uint32_t i = 0; i < matrix->columns->len; i++) {
        open_tag(page, "th", "column");
        put_element(page, "span", NULL, "%s", (const char *)matrix->columns->pdata[i]);
        close_tag(page);
    }
    close_heading(page);
}
