#pragma once

/* On the boot CPU, ends the run if another CPU has called machine_end(). */
void ending_if_asked(void);
