#include "request.h"

#include "board.h"
#include "radio.h"

enum { LISTEN_SIZE = 8 };

static void append(struct message *reply, uint8_t byte) { reply->body[reply->size++] = byte; }

static enum status identify(struct message *reply) {
    append(reply, LINK_VERSION);
    for (const char *name = BOARD_NAME; *name; name++) {
        append(reply, (uint8_t)*name);
    }
    return STATUS_OK;
}

static enum status listen(const uint8_t body[LISTEN_SIZE], struct message *reply) {
    struct tuning tuning = {.channel = body[0], .rate = body[1], .power = (int8_t)body[2], .prefix = body[3]};
    for (int i = LISTEN_SIZE - 1; i >= 4; i--) {
        tuning.base = tuning.base << 8 | body[i];
    }
    enum status status = radio_listen(&tuning);
    append(reply, (uint8_t)tuning.power);
    return status;
}

static enum status sense(struct message *reply) {
    uint8_t level = 0, receiving = 0;
    enum status status = radio_sense(&level, &receiving);
    append(reply, level);
    append(reply, receiving);
    return status;
}

static enum status carry_out(const struct message *request, struct message *reply) {
    switch (request->kind) {
    case KIND_IDENTIFY:
        return identify(reply);
    case KIND_LISTEN:
        return request->size == LISTEN_SIZE ? listen(request->body, reply) : STATUS_BAD_REQUEST;
    case KIND_SEND:
        return request->size == PACKET_SIZE ? radio_send(request->body) : STATUS_BAD_REQUEST;
    case KIND_SENSE:
        return sense(reply);
    case KIND_SLEEP:
        radio_sleep();
        return STATUS_OK;
    default:
        return STATUS_BAD_REQUEST;
    }
}

bool request_serve(const struct message *request) {
    // A port left in echo mode hands the board its own messages. Answering them would never end.
    if (request->kind >= KIND_BOOTED) {
        return false;
    }
    struct message reply = {.kind = request->kind | KIND_REPLY, .tag = request->tag, .size = 1};
    reply.body[0] = (uint8_t)carry_out(request, &reply);
    link_send(&reply);
    return true;
}
