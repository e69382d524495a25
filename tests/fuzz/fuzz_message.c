/* The input is a datagram from the preload library, which watched code can forge. */
#include "sensor/preload/message.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct decoded_message message;
    if (message_decode(&message, data, len) < 0)
        return 0;
    require(message.head.type < MESSAGE_TYPES && message.data_size <= MESSAGE_DATA_MAX);
    fuzz_touch_text(message.text[0]);
    fuzz_touch_text(message.text[1]);
    fuzz_touch(message.data, message.data_size);
    return 0;
}
