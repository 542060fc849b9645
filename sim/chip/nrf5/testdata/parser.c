// The firmware's parser as a filter on the host, where the compiler can check every index.
#include <stdio.h>

#include "radio.h"
#include "request.h"
#include "uart.h"

void uart_poll(void) {}
size_t uart_room(void) { return SIZE_MAX; }
void uart_write(uint8_t byte) { putchar(byte); }

enum status radio_listen(struct tuning *tuning) { return STATUS_OK; }
enum status radio_send(const uint8_t packet[PACKET_SIZE]) { return STATUS_OK; }
enum status radio_sense(uint8_t *level, uint8_t *receiving) { return STATUS_OK; }
void radio_sleep(void) {}

int main(void) {
    struct message request;
    for (int byte; (byte = getchar()) != EOF;) {
        if (link_receive((uint8_t)byte, &request)) {
            request_serve(&request);
        }
    }
    return 0;
}
