# Four real nRF24 nodes among forty simulated ones. Flows start at, end at and may pass through them.
name: crowd
duration: 80s
warmup: 20s
deadline: 8s
area:
  path_loss: {exponent: 3}
  shadowing: 2dB
  fading: 2dB
nodes:
  count: 44
  disk: 90m
  real: [1, 2, 3, 4]
node:
  radio: {chip: nrf24, bitrate: 250kbps, power: 0dBm, region: ISM2400, channels: [2.476GHz]}
flows:
  - {from: 1, to: 2, every: 2s, bytes: 16}
  - {from: 3, to: 20, every: 2s, bytes: 16}
  - {from: 30, to: 4, every: 2s, bytes: 16}
  - {random: 3, every: 2s, bytes: 16}
jammers:
  - {kind: constant, at: [80m, 0m], power: -10dBm, start: 50s}
