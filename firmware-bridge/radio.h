// The RADIO block as an nRF24L01+ in plain ShockBurst mode: 32-byte packets, no control field.
// A call that finds the block stuck switches it off.
#pragma once

#include "link.h"

enum { PACKET_SIZE = 32 };
enum rate { RATE_1MBPS, RATE_250KBPS };

struct tuning {
    uint8_t channel; // MHz above 2400
    uint8_t rate;
    int8_t power; // dBm
    uint8_t prefix;
    uint32_t base;
};

// Starts listening, and lowers the tuning's power to a step that the chip has.
enum status radio_listen(struct tuning *tuning);

// Sends one packet and listens again.
enum status radio_send(const uint8_t packet[PACKET_SIZE]);

// Measures the channel, in dB below a milliwatt, and says whether a packet is arriving.
enum status radio_sense(uint8_t *level, uint8_t *receiving);

// Passes a packet that has arrived to the host.
void radio_poll(void);

void radio_sleep(void);
