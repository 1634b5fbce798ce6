/* `pmureport decode pebs` and `decode ibs`. The arguments start with that word. */
#pragma once

void decode_pebs(char **arguments);
void decode_ibs(char **arguments);
