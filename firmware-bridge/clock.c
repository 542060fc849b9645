#include "clock.h"

#include "nrf.h"

enum { CC_NOW, CC_ALARM };
enum { WAKE_SOURCES = IRQ_RADIO | IRQ_UART | IRQ_TIMER0 };
enum { CRYSTAL_START_US = 10000, WATCHDOG_TICKS = 32768 };

void clock_init(void) {
    WDT_CRV = WATCHDOG_TICKS;
    WDT_RREN = 1;
    WDT_START = 1;

    TIMER_BITMODE = 3;   // 32 bits
    TIMER_PRESCALER = 4; // 1 MHz
    TIMER_INTENSET = INTERRUPT_OF(&TIMER_COMPARE(CC_ALARM));
    TIMER_START = 1;
    NVIC_ISER = WAKE_SOURCES;

    CLOCK_HFCLKSTARTED = 0;
    CLOCK_HFCLKSTART = 1;
    micros deadline = clock_now() + CRYSTAL_START_US;
    while (!clock_has_crystal() && !clock_reached(deadline)) {
    }
}

bool clock_has_crystal(void) { return CLOCK_HFCLKSTARTED != 0; }

micros clock_now(void) {
    TIMER_CAPTURE(CC_NOW) = 1;
    return TIMER_CC(CC_NOW);
}

bool clock_reached(micros instant) { return (int32_t)(clock_now() - instant) >= 0; }

void clock_doze(micros deadline) {
    TIMER_COMPARE(CC_ALARM) = 0;
    TIMER_CC(CC_ALARM) = deadline;
    // An event that is still set keeps its interrupt pending, so none can slip in before the sleep.
    NVIC_ICPR = WAKE_SOURCES;
    if (!clock_reached(deadline)) {
        __asm__ volatile("dsb\n\twfi" ::: "memory");
    }
}

void watchdog_feed(void) { WDT_RR0 = 0x6E524635; }
