/* Telling user space that a process does something which the sensor cannot follow. */
#pragma once

#include "lib/scratch.h"

/* Reports each kind of blind spot once for each program that a process runs. */
int report_blind_spot(struct hook_scratch *s, struct tracked_process *p, enum blind_spot spot);
