/*
 * The broker's egress control. It asks the engine whether each send leaks, and tells the tap to
 * pass, mask or refuse what it holds.
 */
#pragma once

#include "broker/common/link.h"
#include "engine/engine.h"
#include "observe/common/egress.h"
#include "secrets/vault.h"

struct verdicts;

struct verdicts *verdicts_new(struct broker_link *link, const struct engine *engine);
void verdicts_free(struct verdicts **verdicts);
const struct egress_control *verdicts_egress_control(const struct verdicts *verdicts);

/* Says what may be masked in the part that the observer reads next. Afterwards, give it none. */
void verdicts_set_prompt(struct verdicts *verdicts, const struct vault *vault, struct slice prompt);
void verdicts_refuse(struct verdicts *verdicts, uint64_t exchange, const char *cause,
                     const char *sentence);
