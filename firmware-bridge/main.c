// Dipper's bridge: makes an nRF5 board a packet radio on a serial line.
#include "clock.h"
#include "link.h"
#include "radio.h"
#include "request.h"
#include "uart.h"

enum {
    LEASE_US = 10000000, // a host that is silent for this long has died
    LONGEST_DOZE_US = 250000,
};

int main(void) {
    clock_init();
    radio_sleep();
    uart_init();
    link_send(&(struct message){.kind = KIND_BOOTED});

    micros lease_end = 0;
    for (;;) {
        watchdog_feed();
        radio_poll();
        uart_poll();

        uint8_t byte;
        struct message request;
        if (uart_read(&byte)) {
            if (link_receive(byte, &request) && request_serve(&request)) {
                lease_end = clock_now() + LEASE_US;
            }
            continue;
        }
        micros now = clock_now();
        if (lease_end - now > LEASE_US) {
            radio_sleep();
            lease_end = now + LEASE_US;
        }
        clock_doze(now + LONGEST_DOZE_US);
    }
}
