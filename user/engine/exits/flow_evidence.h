/*
 * Flow evidence: a send that could hide a secret which its sender has, though no value was seen.
 * Each secret that the sender is marked with, or holds, is judged by the table in message.c.
 */
#pragma once

#include "engine/exits/send_judgement.h"
#include "engine/incidents/incident.h"

void flow_evidence_judge(struct incidents *incidents, const struct send_judgement *judgement);
