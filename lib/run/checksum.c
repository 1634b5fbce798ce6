#include "lib/run/checksum.h"

/* RFC 4880 section 6.1 */
constexpr uint32_t CRC24_INITIAL = 0xb704ce;
constexpr uint32_t CRC24_POLYNOMIAL = 0x1864cfb;

struct checksum checksum_compute(const char *line, size_t length)
{
    static const char base64_digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    while (length && (line[length - 1] == ' ' || line[length - 1] == '\r' || line[length - 1] == '\n'))
        length--;
    uint32_t crc = CRC24_INITIAL;
    for (size_t i = 0; i < length; i++) {
        crc ^= (uint32_t)(uint8_t)line[i] << 16;
        for (uint32_t bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc & BIT(23) ? CRC24_POLYNOMIAL : 0);
    }
    struct checksum checksum = {};
    for (size_t i = CHECKSUM_LENGTH; i-- > 0; crc >>= 6)
        checksum.text[i] = base64_digits[crc % 64];
    return checksum;
}

bool checksum_block_add(struct checksum_block *block, const char *line)
{
    if (*line)
        memcpy(block->checksums + block->line_count++ * CHECKSUM_LENGTH, checksum_compute(line, strlen(line)).text,
               CHECKSUM_LENGTH);
    return block->line_count == CHECKSUM_BLOCK_LINES;
}

bool checksum_block_close(struct checksum_block *block, const char *totals_line, struct text *sum_line)
{
    if (!block->line_count && !totals_line)
        return false;
    text_add(sum_line, "# sum: first=%lu", block->previous_line_count + 1);
    if (block->line_count)
        text_add(sum_line, " crc=%.*s", (int)(block->line_count * CHECKSUM_LENGTH), block->checksums);
    if (totals_line)
        text_add(sum_line, " totals=%s", checksum_compute(totals_line, strlen(totals_line)).text);
    block->previous_line_count += block->line_count;
    block->line_count = 0;
    return true;
}
