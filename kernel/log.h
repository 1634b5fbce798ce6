/* The log, for the rest of the machine code. console.h has the runner's part. */
#pragma once

/* Sends what is left to the file and the serial port, and adds nothing after the last line. */
void log_close(void);
