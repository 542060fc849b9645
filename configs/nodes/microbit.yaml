# A micro:bit that runs firmware-bridge, on USB. It shares a network with nrf24.yaml.
id: 4
radio:
  board: microbit-v2
  serial: /dev/ttyACM0 # its entry in /dev/serial/by-id/ survives replugging
  region: ISM2400
  channels: [2425MHz, 2450MHz, 2475MHz]
