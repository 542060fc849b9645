#include "radio.h"

#include "board.h"
#include "clock.h"
#include "nrf.h"
#include "uart.h"

// The signal is 1 MHz wide and must stay within 2400 to 2483.5 MHz.
enum { FIRST_CHANNEL = 1, LAST_CHANNEL = 83, MIN_POWER = -20 };
enum { MODE_1MBPS = 0, MODE_250KBPS = 2 };

enum {
    STEP_LIMIT_US = 1000, // ramping up takes 140
    SEND_LIMIT_US = 3000, // the slowest packet takes 1420 with its ramp
    GAP_US = 2000,        // between packets, for receivers with a small FIFO
};

static uint8_t buffer[PACKET_SIZE];
static bool awake;
static micros last_sent;

void radio_sleep(void) {
    RADIO_POWER = 0;
    awake = false;
}

static enum status stuck(void) {
    radio_sleep();
    return STATUS_RADIO_STUCK;
}

static void wake_only_on(const volatile uint32_t *event) {
    RADIO_INTENCLR = ~0u;
    RADIO_INTENSET = INTERRUPT_OF(event);
}

static bool await(const volatile uint32_t *event, micros limit) {
    micros deadline = clock_now() + limit;
    wake_only_on(event);
    while (!*event && !clock_reached(deadline)) {
        uart_poll();
        clock_doze(deadline);
    }
    wake_only_on(&RADIO_END);
    return *event != 0;
}

static int8_t power_step(int8_t wanted) {
    if (wanted >= MAX_POWER) {
        return MAX_POWER;
    }
    if (MAX_POWER > 4 && wanted >= 2) {
        return wanted;
    }
    return (int8_t)(wanted & ~3);
}

// Factory trim and Nordic's anomaly workarounds, which are lost whenever the block is off.
static void trim(void) {
#if CHIP == 51822
    if ((FICR_OVERRIDEEN & 1) == 0 && RADIO_MODE == MODE_1MBPS) {
        for (uint32_t i = 0; i < 5; i++) {
            RADIO_OVERRIDE(i) = FICR_NRF_1MBIT(i);
        }
    }
#elif CHIP == 52832
    REG(0x40001774) = (REG(0x40001774) & ~1u) | 1u << 24; // anomalies 102, 106, 107 and 143
    if (REG(0x10000130) == 6 && REG(0x10000134) == 6) {
        REG(0x4000173C) |= 1u << 10; // anomaly 182
    }
#endif
}

static void clear_packet_events(void) {
    RADIO_ADDRESS = 0;
    RADIO_END = 0;
    RADIO_RSSIEND = 0;
}

static enum status start_receiver(void) {
    clear_packet_events();
    RADIO_READY = 0;
    RADIO_SHORTS = SHORT_READY_START | SHORT_ADDRESS_RSSISTART;
    RADIO_RXEN = 1;
    awake = await(&RADIO_READY, STEP_LIMIT_US);
    return awake ? STATUS_OK : stuck();
}

enum status radio_listen(struct tuning *tuning) {
    radio_sleep();
    if (tuning->channel < FIRST_CHANNEL || tuning->channel > LAST_CHANNEL) {
        return STATUS_BAD_CHANNEL;
    }
    if (tuning->rate > (HAS_250KBPS ? RATE_250KBPS : RATE_1MBPS)) {
        return STATUS_BAD_RATE;
    }
    if (tuning->power < MIN_POWER) {
        return STATUS_BAD_POWER;
    }
    if (!clock_has_crystal()) {
        return STATUS_NO_CRYSTAL;
    }
    tuning->power = power_step(tuning->power);

    RADIO_POWER = 1;
    RADIO_FREQUENCY = tuning->channel;
    RADIO_TXPOWER = (uint8_t)tuning->power;
    RADIO_MODE = tuning->rate == RATE_1MBPS ? MODE_1MBPS : MODE_250KBPS;
    RADIO_PCNF0 = 0;
    RADIO_PCNF1 = 1u << 24 | 4u << 16 | PACKET_SIZE << 8 | PACKET_SIZE; // MSB first, 4-byte base, fixed size
    RADIO_BASE0 = tuning->base;
    RADIO_PREFIX0 = tuning->prefix;
    RADIO_TXADDRESS = 0;
    RADIO_RXADDRESSES = 1;
    RADIO_CRCCNF = 2;
    RADIO_CRCPOLY = 0x11021;
    RADIO_CRCINIT = 0xFFFF;
    RADIO_PACKETPTR = (uintptr_t)buffer;
    trim();
    return start_receiver();
}

void radio_poll(void) {
    if (!awake || !RADIO_END) {
        return;
    }
    DMA_BARRIER();
    struct message heard = {.kind = KIND_HEARD, .size = 2 + PACKET_SIZE};
    heard.body[0] = (uint8_t)RADIO_RSSISAMPLE;
    heard.body[1] = (uint8_t)RADIO_CRCSTATUS;
    __builtin_memcpy(heard.body + 2, buffer, PACKET_SIZE);
    DMA_BARRIER();
    clear_packet_events();
    RADIO_START = 1;
    link_send(&heard);
}

static void keep_gap(void) {
    while (clock_now() - last_sent < GAP_US) {
        uart_poll();
        radio_poll();
        clock_doze(last_sent + GAP_US);
    }
    radio_poll();
}

enum status radio_send(const uint8_t packet[PACKET_SIZE]) {
    if (!awake) {
        return STATUS_ASLEEP;
    }
    keep_gap();
    RADIO_DISABLED = 0;
    RADIO_DISABLE = 1;
    // A block that has lost its settings would send who knows what, who knows where.
    if (!await(&RADIO_DISABLED, STEP_LIMIT_US) || RADIO_PACKETPTR != (uintptr_t)buffer) {
        return stuck();
    }
    __builtin_memcpy(buffer, packet, PACKET_SIZE);
    DMA_BARRIER();
    // The only place that keys the transmitter. With these shorts the hardware goes straight from
    // ramp to packet to off, so there is no bare carrier even if the processor stops here.
    RADIO_SHORTS = SHORT_READY_START | SHORT_END_DISABLE;
    RADIO_DISABLED = 0;
    RADIO_TXEN = 1;
    if (!await(&RADIO_DISABLED, SEND_LIMIT_US)) {
        return stuck();
    }
    last_sent = clock_now();
    return start_receiver();
}

enum status radio_sense(uint8_t *level, uint8_t *receiving) {
    if (!awake) {
        return STATUS_ASLEEP;
    }
    radio_poll();
    // An arriving packet has started a measurement of its own, which must not be overwritten.
    if (!RADIO_ADDRESS) {
        RADIO_RSSIEND = 0;
        RADIO_RSSISTART = 1;
    }
    if (!await(&RADIO_RSSIEND, STEP_LIMIT_US)) {
        return stuck();
    }
    *level = (uint8_t)RADIO_RSSISAMPLE;
    *receiving = RADIO_ADDRESS != 0;
    return STATUS_OK;
}
