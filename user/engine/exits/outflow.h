/* Flow evidence: puts each secret that a sender has before the table of message.c. */
#pragma once

#include "engine/exits/departure.h"

void outflow_judge(const struct departure *departure);
