# A Raspberry Pi with Adafruit's LoRa Bonnet, on Europe's 10% sub-band.
id: 1
network: field
key: network.key

radio:
  board: adafruit-rfm95-bonnet
  region: EU868
  channels: [869.525MHz]
  sf: 7
  bandwidth: 125kHz
  power: 14dBm
  antenna_gain: 2dB

position: {at: [0m, 0m]}

mqtt:
  url: tcp://192.168.1.10:1883
