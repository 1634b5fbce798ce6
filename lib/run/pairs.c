/* A greedy covering array: a row starts from a pair that is still unmet, and each further column meets what it can. */
#include "lib/run/pairs.h"

static struct column_pair *pair_of(struct pairs *pairs, uint32_t low, uint32_t high)
{
    return &pairs->pairs[high * (high - 1) / 2 + low];
}

void pairs_start(struct pairs *pairs, const uint32_t *sizes, uint32_t columns)
{
    pairs->columns = columns;
    pairs->rows = 0;
    for (uint32_t high = 0; high < columns; high++) {
        pairs->sizes[high] = sizes[high];
        for (uint32_t low = 0; low < high; low++) {
            struct column_pair *pair = pair_of(pairs, low, high);
            pair->left = sizes[low] * sizes[high];
            for (uint32_t value = 0; value < sizes[low]; value++)
                pair->unmet[value] = low_bits(sizes[high]);
        }
    }
}

static bool is_unmet(struct pairs *pairs, const uint32_t *row, uint32_t a, uint32_t b)
{
    uint32_t low = MIN(a, b), high = MAX(a, b);
    return pair_of(pairs, low, high)->unmet[row[low]] & BIT(row[high]);
}

/* Sets the two columns that have most left to meet, and returns them as a mask. */
static uint64_t start_row(struct pairs *pairs, uint32_t *row)
{
    uint32_t most = 0, first = 0, second = 0;
    for (uint32_t high = 1; high < pairs->columns; high++) {
        for (uint32_t low = 0; low < high; low++) {
            if (pair_of(pairs, low, high)->left > most) {
                most = pair_of(pairs, low, high)->left;
                first = low;
                second = high;
            }
        }
    }
    if (!most)
        return 0;
    const uint64_t *unmet = pair_of(pairs, first, second)->unmet;
    for (row[first] = 0; !unmet[row[first]];)
        row[first]++;
    row[second] = next_bit(unmet[row[first]], 0);
    return BIT(first) | BIT(second);
}

/* Ties go to another value in each row, which spreads the values that no pair asks for. */
static void fill_column(struct pairs *pairs, uint32_t *row, uint32_t column, uint64_t filled)
{
    uint64_t state = pairs->rows * GRID_AXES + column;
    uint32_t size = pairs->sizes[column], from = (uint32_t)(random_next(&state) % size), best = from, most = 0;
    for (uint32_t step = 0; step < size; step++) {
        row[column] = (from + step) % size;
        uint32_t gain = 0;
        for_each_bit (other, filled)
            gain += is_unmet(pairs, row, column, other);
        if (gain > most) {
            most = gain;
            best = row[column];
        }
    }
    row[column] = best;
}

bool pairs_next(struct pairs *pairs, uint32_t *row)
{
    uint64_t filled = start_row(pairs, row);
    if (!filled)
        return false;
    for (uint32_t column = 0; column < pairs->columns; column++) {
        if (!(filled & BIT(column)))
            fill_column(pairs, row, column, filled);
        filled |= BIT(column);
        for (uint32_t low = 0; low < column; low++) {
            pair_of(pairs, low, column)->left -= is_unmet(pairs, row, low, column);
            pair_of(pairs, low, column)->unmet[row[low]] &= ~BIT(row[column]);
        }
    }
    pairs->rows++;
    return true;
}
