# For `dipper testbed`: three agents on the real driver. A jammer drowns six of their eight
# channels, so no detour helps, and they move to the other two.
name: escape
duration: 60s
warmup: 10s
deadline: 10s
area:
  path_loss: {exponent: 3}
  fading: 1dB
nodes:
  list:
    - {id: 1, at: [0m, 0m]}
    - {id: 2, at: [1500m, 0m]}
    - {id: 3, at: [3000m, 0m]}
  emulated: [1, 2, 3]
node:
  radio:
    chip: sx1276
    modem: lora
    sf: 7
    bandwidth: 500kHz
    power: 14dBm
    region: US915
    channels: [903MHz, 904.6MHz, 906.2MHz, 907.8MHz, 909.4MHz, 911MHz, 912.6MHz, 914.2MHz]
flows:
  - {from: 1, to: 3, every: 1s, bytes: 32}
jammers:
  - {kind: constant, at: [1500m, 500m], power: 40dBm, covers: 6, start: 20s}
