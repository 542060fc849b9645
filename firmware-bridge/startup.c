// From reset to main. Interrupts stay masked throughout: they only end a sleep.
#include <stddef.h>

#include "board.h"
#include "nrf.h"

extern uint32_t stack_top[], bss_start[];
extern const char bss_words[]; // a number, which the linker can only give as an address

int main(void);

// The compiler calls these two for copies and initialisers, and there is no C library.
__attribute__((used)) void *memcpy(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        // cppcheck-suppress useStandardLibrary
        ((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
    }
    return to;
}

__attribute__((used)) void *memset(void *to, int value, size_t size) {
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)to)[i] = (uint8_t)value;
    }
    return to;
}

// Anomaly 26: the peripherals of early nRF51 revisions start unpowered.
static void power_peripherals(void) {
#if CHIP == 51822
    uint32_t revision = REG(0xF0000FE8) & 0xF0;
    if ((REG(0xF0000FE0) & 0xFF) == 1 && (REG(0xF0000FE4) & 0x0F) == 0 && (REG(0xF0000FEC) & 0xF0) == 0 &&
        (revision == 0x00 || revision == 0x10 || revision == 0x30)) {
        REG(0x40000504) = 0xC007FFDF;
        REG(0x40006C18) = 0x8000;
    }
#endif
}

// A reset also stops the radio, whatever it was doing.
static void on_fault(void) {
    SCB_AIRCR = 0x05FA0004;
    for (;;) {
    }
}

void on_reset(void) {
    __asm__ volatile("cpsid i");
    for (size_t i = 0; i < (size_t)bss_words; i++) {
        bss_start[i] = 0;
    }
    power_peripherals();
    main();
    on_fault();
}

// Initial stack, reset, NMI and hard fault. Every other fault escalates to the last.
__attribute__((section(".vectors"), used)) static const uintptr_t vectors[] = {
    (uintptr_t)stack_top, (uintptr_t)on_reset, (uintptr_t)on_fault, (uintptr_t)on_fault,
};
