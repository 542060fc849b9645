# An SX1276 module wired by hand, with eight channels to escape to, a GPS and an encrypted backhaul.
id: 2
network: field

radio:
  chip: sx1276
  spi: /dev/spidev0.0
  reset: GPIO17
  interrupt: GPIO4
  region: US915
  channels: [903MHz, 904.6MHz, 906.2MHz, 907.8MHz, 909.4MHz, 911MHz, 912.6MHz, 914.2MHz]
  bandwidth: 500kHz
  power: 17dBm

position:
  gpsd: localhost:2947
  origin: {lat: 39.0, lon: -105.5}

mqtt:
  url: tls://broker.example.org:8883
  user: node-2
  password_file: mqtt.password
