// The registers that the bridge uses. They sit at the same addresses on nRF51 and nRF52.
#pragma once

#include <stdint.h>

#define REG(address) (*(volatile uint32_t *)(address))

// An event's bit in its block's INTENSET and INTENCLR follows from its offset.
#define INTERRUPT_OF(event) (1u << (((uintptr_t)(event) & 0xFFu) / 4))

#define CLOCK_HFCLKSTART   REG(0x40000000)
#define CLOCK_HFCLKSTARTED REG(0x40000100)

#define RADIO_TXEN        REG(0x40001000)
#define RADIO_RXEN        REG(0x40001004)
#define RADIO_START       REG(0x40001008)
#define RADIO_DISABLE     REG(0x40001010)
#define RADIO_RSSISTART   REG(0x40001014)
#define RADIO_READY       REG(0x40001100)
#define RADIO_ADDRESS     REG(0x40001104)
#define RADIO_END         REG(0x4000110C)
#define RADIO_DISABLED    REG(0x40001110)
#define RADIO_RSSIEND     REG(0x4000111C)
#define RADIO_SHORTS      REG(0x40001200)
#define RADIO_INTENSET    REG(0x40001304)
#define RADIO_INTENCLR    REG(0x40001308)
#define RADIO_CRCSTATUS   REG(0x40001400)
#define RADIO_PACKETPTR   REG(0x40001504)
#define RADIO_FREQUENCY   REG(0x40001508)
#define RADIO_TXPOWER     REG(0x4000150C)
#define RADIO_MODE        REG(0x40001510)
#define RADIO_PCNF0       REG(0x40001514)
#define RADIO_PCNF1       REG(0x40001518)
#define RADIO_BASE0       REG(0x4000151C)
#define RADIO_PREFIX0     REG(0x40001524)
#define RADIO_TXADDRESS   REG(0x4000152C)
#define RADIO_RXADDRESSES REG(0x40001530)
#define RADIO_CRCCNF      REG(0x40001534)
#define RADIO_CRCPOLY     REG(0x40001538)
#define RADIO_CRCINIT     REG(0x4000153C)
#define RADIO_RSSISAMPLE  REG(0x40001548)
#define RADIO_OVERRIDE(n) REG(0x40001724 + 4 * (n))
#define RADIO_POWER       REG(0x40001FFC)

#define SHORT_READY_START       (1u << 0)
#define SHORT_END_DISABLE       (1u << 1)
#define SHORT_ADDRESS_RSSISTART (1u << 4)

#define UART_STARTRX  REG(0x40002000)
#define UART_STARTTX  REG(0x40002008)
#define UART_RXDRDY   REG(0x40002108)
#define UART_TXDRDY   REG(0x4000211C)
#define UART_INTENSET REG(0x40002304)
#define UART_ENABLE   REG(0x40002500)
#define UART_PSELTXD  REG(0x4000250C)
#define UART_PSELRXD  REG(0x40002514)
#define UART_RXD      REG(0x40002518)
#define UART_TXD      REG(0x4000251C)
#define UART_BAUDRATE REG(0x40002524)

#define TIMER_START      REG(0x40008000)
#define TIMER_CAPTURE(n) REG(0x40008040 + 4 * (n))
#define TIMER_COMPARE(n) REG(0x40008140 + 4 * (n))
#define TIMER_INTENSET   REG(0x40008304)
#define TIMER_BITMODE    REG(0x40008508)
#define TIMER_PRESCALER  REG(0x40008510)
#define TIMER_CC(n)      REG(0x40008540 + 4 * (n))

#define WDT_START REG(0x40010000)
#define WDT_CRV   REG(0x40010504)
#define WDT_RREN  REG(0x40010508)
#define WDT_RR0   REG(0x40010600)

// Pins count 32 to a port.
#define GPIO_PORT(pin)    (0x50000000 + 0x300 * ((pin) / 32))
#define GPIO_OUTSET(pin)  REG(GPIO_PORT(pin) + 0x508)
#define GPIO_PIN_CNF(pin) REG(GPIO_PORT(pin) + 0x700 + 4 * ((pin) % 32))

#define FICR_OVERRIDEEN   REG(0x100000AC)
#define FICR_NRF_1MBIT(n) REG(0x100000B0 + 4 * (n))

#define NVIC_ISER REG(0xE000E100)
#define NVIC_ICPR REG(0xE000E280)
#define SCB_AIRCR REG(0xE000ED0C)

#define IRQ_RADIO  (1u << 1)
#define IRQ_UART   (1u << 2)
#define IRQ_TIMER0 (1u << 8)

// Keeps the compiler from moving accesses to a buffer past the radio's own.
#define DMA_BARRIER() __asm__ volatile("" ::: "memory")
