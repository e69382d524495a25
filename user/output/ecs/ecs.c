#include "output/ecs.h"

#include "output/ecs/fields.h"

#define ALL SIZE_MAX

/*
 * The forms of a record, from the longest to the shortest. The credentials are cut last, since they
 * say what to rotate.
 */
static const struct ecs_form {
    enum ecs_detail detail;
    size_t text_max, args_max, list_max;
} forms[] = {
    {DETAIL_FULL, 0, ALL, ALL},  {DETAIL_FULL, 256, 12, ALL}, {DETAIL_ROUTE, 256, 12, ALL},
    {DETAIL_ROUTE, 160, 2, ALL}, {DETAIL_BARE, 256, 0, ALL},  {DETAIL_BARE, 160, 0, 48},
    {DETAIL_BARE, 160, 0, 24},   {DETAIL_BARE, 160, 0, 12},   {DETAIL_BARE, 160, 0, 8},
    {DETAIL_BARE, 96, 0, 4},     {DETAIL_BARE, 64, 0, 1},
};

static void write_form(struct buffer *out, const struct record *record, const struct ecs_form *form,
                       bool ascii)
{
    struct ecs ecs = {
        .json = {.out = out, .ascii = ascii, .text_max = form->text_max},
        .record = record,
        .detail = form->detail,
        .args_max = form->args_max,
        .list_max = form->list_max,
        .shortened = form != forms,
    };
    json_open(&ecs.json, NULL);
    switch (record->type) {
    case RECORD_ALERT:
        ecs_alert(&ecs, record->alert);
        break;
    case RECORD_SUMMARY:
        ecs_summary(&ecs, record->summary);
        break;
    case RECORD_HEARTBEAT:
        ecs_heartbeat(&ecs, record->heartbeat);
        break;
    case RECORD_FACT:
        ecs_fact(&ecs, record->fact);
        break;
    }
    json_close(&ecs.json);
}

void ecs_write(struct buffer *out, const struct record *record)
{
    write_form(out, record, forms, false);
}

void ecs_write_within(struct buffer *out, const struct record *record, size_t limit)
{
    size_t start = out->len;
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        buffer_truncate(out, start);
        write_form(out, record, &forms[i], true);
        if (out->len - start <= limit)
            return;
    }
}
