/* The serial port that carries the log, if there is one. */
#pragma once

#include "lib/text.h"

/* Takes the first port that answers: that of `console=`, that of the SPCR table, COM1, COM2. */
void serial_start(void);
void serial_describe(struct text *text);
void serial_line(const char *line, size_t length);
void serial_drain(void);
