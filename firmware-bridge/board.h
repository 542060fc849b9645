// What differs between boards. The Makefile defines one BOARD_ name.
#pragma once

#if defined(BOARD_microbit_v1)
#define BOARD_NAME "microbit-v1"
#define CHIP 51822
#define PIN_TX 24
#define PIN_RX 25
#elif defined(BOARD_microbit_v2)
#define BOARD_NAME "microbit-v2"
#define CHIP 52833
#define PIN_TX 6
#define PIN_RX 40
#elif defined(BOARD_nrf52_dk)
#define BOARD_NAME "nrf52-dk"
#define CHIP 52832
#define PIN_TX 6
#define PIN_RX 8
#elif defined(BOARD_nrf52840_dk)
#define BOARD_NAME "nrf52840-dk"
#define CHIP 52840
#define PIN_TX 6
#define PIN_RX 8
#else
#error "no board chosen"
#endif

// The later chips trade the 250 kb/s mode for a stronger amplifier.
#if CHIP == 52833 || CHIP == 52840
#define HAS_250KBPS 0
#define MAX_POWER 8
#else
#define HAS_250KBPS 1
#define MAX_POWER 4
#endif
