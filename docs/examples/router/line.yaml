# Three nodes in a line, which collect at node 3. In the testbed, node 2 is a 'downhill agent' process.
duration: 60s
warmup: 10s
area: {path_loss: {exponent: 6, at_1m: 0dB}}
nodes:
  list: [{id: 1, at: [0m, 0m]}, {id: 2, at: [100m, 0m]}, {id: 3, at: [200m, 0m]}]
  emulated: [2]
node:
  radio: {chip: sx1276, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]}
  routing: downhill
  methods:
    downhill: {sink: 3}
flows:
  - {from: 1, to: 3, every: 1s}
