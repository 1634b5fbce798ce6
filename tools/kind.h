/* Tells silicon from a guest and from the model. */
#pragma once

#include "tools/log.h"

/* Returns KIND_SILICON only if every line that could say otherwise is present, intact and consistent. */
enum log_kind detect_log_kind(const struct log *log);
