# What `dipper testbed` plays with no scenario. Traffic takes the short northern path until a
# jammer starts beside it; the nodes there report it, and the route bends to the south.
name: demo
duration: 60s
warmup: 10s
deadline: 10s
area:
  path_loss: {exponent: 3}
  fading: 1dB
nodes:
  list:
    - {id: 1, at: [0m, 0m]}
    - {id: 2, at: [1300m, 800m]}
    - {id: 3, at: [2800m, 800m]}
    - {id: 4, at: [4100m, 0m]}
    - {id: 5, at: [300m, -1400m]}
    - {id: 6, at: [1400m, -2300m]}
    - {id: 7, at: [2700m, -2300m]}
    - {id: 8, at: [3800m, -1400m]}
  emulated: [1, 2, 3, 4]
node:
  radio: {chip: sx1276, modem: lora, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]}
flows:
  - {from: 1, to: 4, every: 1s, bytes: 32}
jammers:
  - {kind: constant, at: [2050m, 1200m], power: 19dBm, start: 25s}
