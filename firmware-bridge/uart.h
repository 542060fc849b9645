// The serial line to the host: 115200 baud, 8N1, buffered both ways.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void uart_init(void);

// Moves bytes between the buffers and the chip, whose FIFO fills in 520 microseconds.
void uart_poll(void);

bool uart_read(uint8_t *byte);

// How many bytes uart_write has room for.
size_t uart_room(void);
void uart_write(uint8_t byte);
