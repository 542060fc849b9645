// Time, sleep and the watchdog.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Microseconds. An instant wraps every 71 minutes, so compare only with clock_reached.
typedef uint32_t micros;

// Starts the watchdog, the timer and the crystal.
void clock_init(void);

// The radio is off frequency without the crystal.
bool clock_has_crystal(void);

micros clock_now(void);
bool clock_reached(micros instant);

// Sleeps until the deadline, or until the UART or the radio has an event whose interrupt is on.
void clock_doze(micros deadline);

// The chip resets unless this is called every second.
void watchdog_feed(void);
