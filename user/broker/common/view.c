#include "broker/common/view.h"

#include <errno.h>

#include "broker/common/link.h"
#include "privsep/service.h"

enum view_part {
    PART_VARIABLE,
    PART_ARGUMENT,
    PART_PATH,
    PART_TEXT, /* of the last path */
};

struct view_part_header {
    uint32_t part;
    uint32_t len;
};

struct buffer *sandbox_view_add_file(struct sandbox_view *view, const char *path)
{
    struct shown_file *file = array_push(&view->files);
    file->path = xstrdup(path);
    return &file->text;
}

void sandbox_view_free(struct sandbox_view *view)
{
    strings_free(&view->variables);
    strings_free(&view->args);
    array_each(file, &view->files) {
        free(file->path);
        buffer_free(&file->text);
    }
    array_free(&view->files);
}

static bool read_part(struct sandbox_view *view, enum view_part part, struct slice data)
{
    _cleanup_free_ char *text = xmemdup(data.data, data.len);
    if (part == PART_VARIABLE && strchr(text, '='))
        strings_add(&view->variables, text);
    else if (part == PART_ARGUMENT)
        strings_add(&view->args, text);
    else if (part == PART_PATH && *text == '/')
        sandbox_view_add_file(view, text);
    else if (part == PART_TEXT && view->files.count)
        buffer_add(&view->files.items[view->files.count - 1].text, data.data, data.len);
    else
        return false;
    return true;
}

static int take_view(const struct ipc_message *request, _unused_ struct ipc_message *reply,
                     void *context)
{
    struct sandbox_view *view = context;
    if (view->args.count)
        return -EALREADY;
    struct slice rest = slice_of_buffer(&request->data);
    for (struct view_part_header header; record_take(&rest, &header, sizeof(header));) {
        if (header.len > rest.len || !read_part(view, header.part, slice_take(&rest, header.len)))
            return -EPROTO;
    }
    return view->args.count ? 0 : -EPROTO;
}

void sandbox_view_offer_service(struct sandbox_view *view)
{
    service_offer(take_view, view);
}

static void add_part(struct buffer *out, enum view_part part, struct slice data)
{
    struct view_part_header header = {part, data.len};
    buffer_add(out, &header, sizeof(header));
    buffer_add(out, data.data, data.len);
}

int sandbox_view_deliver(const struct sandbox_view *view)
{
    _cleanup_(ipc_message_free) struct ipc_message request = {0};
    array_each(variable, &view->variables)
        add_part(&request.data, PART_VARIABLE, slice_of(*variable));
    array_each(argument, &view->args)
        add_part(&request.data, PART_ARGUMENT, slice_of(*argument));
    array_each(file, &view->files) {
        add_part(&request.data, PART_PATH, slice_of(file->path));
        add_part(&request.data, PART_TEXT, slice_of_buffer(&file->text));
    }
    return service_call(take_view, NULL, &request, NULL);
}
