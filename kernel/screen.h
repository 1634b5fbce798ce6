/* The screen, for the rest of the machine code. console.h has the runner's part. */
#pragma once

void screen_start(void);
/* Shows the machine's identity, its CPUs and the notices. */
void screen_machine(void);
/* Shows the log's name, or why there is no log. */
void screen_log_state(void);
