#include "link.h"

#include "uart.h"

enum { SLIP_END = 0xC0, SLIP_ESC = 0xDB, SLIP_ESC_END = 0xDC, SLIP_ESC_ESC = 0xDD };
enum { HEADER = 2, CHECK = 4, MAX_PLAIN = HEADER + LINK_MAX_BODY + CHECK, MAX_ESCAPED = 2 + 2 * MAX_PLAIN };

#define CRC_START 0xFFFFFFFFu
// What the CRC register holds after any message followed by its own CRC.
#define CRC_RESIDUE 0xDEBB20E3u

static struct {
    uint8_t bytes[MAX_PLAIN];
    size_t size;
    uint32_t crc;
    bool escaped, spoilt;
} partial;

static uint32_t crc_add(uint32_t crc, uint8_t byte) {
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++) {
        crc = (crc >> 1) ^ ((crc & 1) ? 0xEDB88320u : 0);
    }
    return crc;
}

static bool finish(struct message *message) {
    bool sound = !partial.spoilt && !partial.escaped && partial.size >= HEADER + CHECK && partial.crc == CRC_RESIDUE;
    if (sound) {
        message->kind = partial.bytes[0];
        message->tag = partial.bytes[1];
        message->size = (uint8_t)(partial.size - HEADER - CHECK);
        __builtin_memcpy(message->body, partial.bytes + HEADER, message->size);
    }
    partial.size = 0;
    partial.escaped = partial.spoilt = false;
    return sound;
}

bool link_receive(uint8_t byte, struct message *message) {
    if (byte == SLIP_END) {
        return finish(message);
    }
    if (partial.escaped) {
        partial.escaped = false;
        partial.spoilt |= byte != SLIP_ESC_END && byte != SLIP_ESC_ESC;
        byte = byte == SLIP_ESC_END ? SLIP_END : SLIP_ESC;
    } else if (byte == SLIP_ESC) {
        partial.escaped = true;
        return false;
    }
    if (partial.size == MAX_PLAIN) {
        partial.spoilt = true;
        return false;
    }
    partial.crc = crc_add(partial.size == 0 ? CRC_START : partial.crc, byte);
    partial.bytes[partial.size++] = byte;
    return false;
}

static uint32_t put(uint32_t crc, uint8_t byte) {
    if (byte == SLIP_END || byte == SLIP_ESC) {
        uart_write(SLIP_ESC);
        uart_write(byte == SLIP_END ? SLIP_ESC_END : SLIP_ESC_ESC);
    } else {
        uart_write(byte);
    }
    uart_poll(); // an nRF51 takes longer over a whole message than the FIFO takes to fill
    return crc_add(crc, byte);
}

void link_send(const struct message *message) {
    // Notices leave room for replies, so that a busy channel cannot make the board look dead.
    if (uart_room() < ((message->kind & KIND_REPLY) ? MAX_ESCAPED : 3 * MAX_ESCAPED)) {
        return;
    }
    uart_write(SLIP_END);
    uint32_t crc = put(put(CRC_START, message->kind), message->tag);
    for (size_t i = 0; i < message->size; i++) {
        crc = put(crc, message->body[i]);
    }
    for (int shift = 0; shift < 32; shift += 8) {
        put(0, (uint8_t)(~crc >> shift));
    }
    uart_write(SLIP_END);
}
