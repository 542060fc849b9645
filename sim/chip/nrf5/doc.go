// Package nrf5 models the boards that firmware-bridge runs on: the real image on the Unicorn CPU
// emulator, with the RADIO, UART, TIMER, CLOCK and watchdog written here.
//
// Unicorn needs cgo and is under the GPL, so the model is for tests alone and needs the build tag
// "unicorn".
package nrf5
