// Messages on the serial line. Each is a kind, a tag, a body and a CRC-32, between SLIP delimiters.
// docs/radios/nrf5.md lists them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LINK_VERSION = 1, LINK_MAX_BODY = 34 };

enum kind {
    // Requests. Each gets one reply of the same kind plus KIND_REPLY, with the same tag.
    KIND_IDENTIFY = 0x01,
    KIND_LISTEN = 0x02,
    KIND_SEND = 0x03,
    KIND_SENSE = 0x04,
    KIND_SLEEP = 0x05,
    // Notices from the board.
    KIND_BOOTED = 0x40,
    KIND_HEARD = 0x41,

    KIND_REPLY = 0x80,
};

// The first byte of every reply.
enum status {
    STATUS_OK,
    STATUS_BAD_REQUEST,
    STATUS_BAD_CHANNEL,
    STATUS_BAD_RATE,
    STATUS_BAD_POWER,
    STATUS_ASLEEP,
    STATUS_NO_CRYSTAL,
    STATUS_RADIO_STUCK,
};

struct message {
    uint8_t kind, tag, size;
    uint8_t body[LINK_MAX_BODY];
};

// Takes the next byte from the host, and returns true when it completes a sound message.
bool link_receive(uint8_t byte, struct message *message);

// Queues a whole message for the host, or none of it if the line is too far behind.
void link_send(const struct message *message);
