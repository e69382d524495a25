#include "engine/common/totals.h"

#include <inttypes.h>

#include "base/text.h"

#define MAX_TALLIES 1024
#define MAX_LINES 64
#define OVERFLOW "others"

static struct tally *find_tally(const struct tallies *tallies, const char *name)
{
    array_each(tally, tallies) {
        if (text_equal(tally->name, name))
            return tally;
    }
    return NULL;
}

static void add_tally(struct tallies *tallies, const char *name, uint64_t count)
{
    if (tallies->count >= MAX_TALLIES && !find_tally(tallies, name))
        name = OVERFLOW;
    struct tally *tally = find_tally(tallies, name);
    if (!tally) {
        tally = array_push(tallies);
        tally->name = xstrdup(name);
    }
    tally->count += count;
}

static void free_tallies(struct tallies *tallies)
{
    array_each(tally, tallies)
        free((char *)tally->name);
    array_free(tallies);
}

static void add_line(struct strings *lines, const char *text)
{
    if (!strings_contain(lines, text))
        strings_add_once(lines, lines->count < MAX_LINES ? text : "and " OVERFLOW);
}

void totals_add_loss(struct totals *totals, const char *cause, uint64_t count)
{
    for (; totals; totals = totals->whole)
        add_tally(&totals->losses, cause, count);
}

void totals_add_exception(struct totals *totals, const char *reason, uint64_t hits)
{
    for (; totals; totals = totals->whole)
        add_tally(&totals->exceptions, reason, hits);
}

void totals_add_blind_spot(struct totals *totals, const char *text)
{
    for (; totals; totals = totals->whole)
        add_line(&totals->blind_spots, text);
}

void totals_add_unread(struct totals *totals, const char *connection)
{
    for (; totals; totals = totals->whole)
        add_line(&totals->unread, connection);
}

void totals_add_gap(struct totals *totals, const struct gap_fact *gap)
{
    const char *cause = gap->cause ?: "unknown";
    if (gap->lost) {
        add_tally(&totals->losses, cause, gap->lost);
        return;
    }
    _cleanup_free_ char *text = gap->detail ? xformat("%s: %s", cause, gap->detail) : NULL;
    add_line(&totals->blind_spots, text ?: cause);
}

void totals_free(struct totals *totals)
{
    free_tallies(&totals->losses);
    free_tallies(&totals->exceptions);
    strings_free(&totals->blind_spots);
    strings_free(&totals->unread);
}

void totals_summarize(const struct totals *totals, struct summary *summary, struct strings *reasons)
{
    array_each(loss, &totals->losses) {
        summary->lost += loss->count;
        *array_push(reasons) = xformat("%s: %" PRIu64 " lost", loss->name, loss->count);
    }
    array_each(text, &totals->blind_spots)
        strings_add(reasons, *text);

    summary->verdict = reasons->count ? VERDICT_INCONCLUSIVE : VERDICT_CLEAN;
    for (int severity = 0; severity < SEVERITIES; severity++) {
        summary->alerts[severity] = totals->alerts[severity];
        if (totals->alerts[severity])
            summary->verdict = VERDICT_ALERTS;
    }
    summary->duration = summary->time - totals->started;
    summary->facts = totals->facts;
    summary->processes = totals->processes;
    summary->repeats = totals->repeats;
    summary->reasons = text_list_of(reasons);
    summary->unread = text_list_of(&totals->unread);
    summary->losses = (tally_list){totals->losses.items, totals->losses.count};
    summary->exceptions = (tally_list){totals->exceptions.items, totals->exceptions.count};
}
