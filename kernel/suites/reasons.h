/* Reasons that the suites of counters and of PEBS both give. */
#pragma once

#define FIRMWARE_TAKES_IT "the firmware turns this counter on again"
