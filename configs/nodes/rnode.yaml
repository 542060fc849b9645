# A board with stock RNode firmware, on USB. SX127x nodes on SPI join it with "profile: rnode".
id: 5
radio:
  board: rnode
  serial: /dev/ttyUSB0 # its entry in /dev/serial/by-id/ survives replugging
  region: EU868
  channels: [869.525MHz]
