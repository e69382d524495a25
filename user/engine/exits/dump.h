/* Secrets that leave in one send: a login with several keys, or a dump. */
#pragma once

#include "engine/exits/send_judgement.h"

/* Changes the standing of the values with no known home, by what left with them. */
void dump_judge(struct send_judgement *judgement);
