#include "uart.h"

#include "board.h"
#include "nrf.h"

enum { RING_SIZE = 1024, BAUD_115200 = 0x01D7E000, PIN_OUTPUT = 0x3, PIN_INPUT_PULLED_UP = 0xC };

struct ring {
    uint32_t taken, given;
    uint8_t bytes[RING_SIZE];
};

static struct ring incoming, outgoing;
static bool sending;

static size_t ring_used(const struct ring *ring) { return ring->given - ring->taken; }

static void ring_give(struct ring *ring, uint8_t byte) {
    if (ring_used(ring) < RING_SIZE) {
        ring->bytes[ring->given++ % RING_SIZE] = byte;
    }
}

static bool ring_take(struct ring *ring, uint8_t *byte) {
    if (ring_used(ring) == 0) {
        return false;
    }
    *byte = ring->bytes[ring->taken++ % RING_SIZE];
    return true;
}

void uart_init(void) {
    GPIO_OUTSET(PIN_TX) = 1u << (PIN_TX % 32);
    GPIO_PIN_CNF(PIN_TX) = PIN_OUTPUT;
    GPIO_PIN_CNF(PIN_RX) = PIN_INPUT_PULLED_UP;
    // A chip wants its pins before it is enabled; QEMU wants everything else after.
    UART_PSELTXD = PIN_TX;
    UART_PSELRXD = PIN_RX;
    UART_ENABLE = 4;
    UART_BAUDRATE = BAUD_115200;
    UART_INTENSET = INTERRUPT_OF(&UART_RXDRDY) | INTERRUPT_OF(&UART_TXDRDY);
    UART_STARTRX = 1;
    UART_STARTTX = 1;
}

void uart_poll(void) {
    while (UART_RXDRDY) {
        UART_RXDRDY = 0; // first, because the read raises it again for the next byte
        ring_give(&incoming, (uint8_t)UART_RXD);
    }
    if (sending && UART_TXDRDY) {
        UART_TXDRDY = 0;
        sending = false;
    }
    uint8_t byte;
    if (!sending && ring_take(&outgoing, &byte)) {
        sending = true;
        UART_TXD = byte;
    }
}

bool uart_read(uint8_t *byte) { return ring_take(&incoming, byte); }

size_t uart_room(void) { return RING_SIZE - ring_used(&outgoing); }

void uart_write(uint8_t byte) { ring_give(&outgoing, byte); }
