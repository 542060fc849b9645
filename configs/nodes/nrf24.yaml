# An nRF24L01+ module on SPI. It shares a network with microbit.yaml.
id: 3
radio:
  board: nrf24
  region: ISM2400
  channels: [2425MHz, 2450MHz, 2475MHz]
  # Only for sharing a network with nRF5 boards. Without these two, it reaches further at 250kbps.
  bitrate: 1Mbps
  slack: 45ms
