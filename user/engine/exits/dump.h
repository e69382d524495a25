/* Tells a dump of secrets from a login with several keys, by the values that leave in one send. */
#pragma once

#include "engine/exits/send_judgement.h"

/* Changes the standing of each value that has no known home, according to the values beside it. */
void dump_judge(struct send_judgement *judgement);
