# An nRF24L01+ module on SPI. It shares a network with microbit.yaml.
id: 3
radio:
  board: nrf24
  region: ISM2400
  channels: [2425MHz, 2450MHz, 2475MHz]
  bitrate: 250kbps
