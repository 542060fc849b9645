# An afternoon with the six nodes of the europe scenario: the default routing against min-distance,
# in clear air and under a virtual jammer that cuts the northern path. Nothing radiates interference.
# Put in your own positions, and see whether the traffic fits with: dipper trial FILE --check
name: europe
duration: 2h
warmup: 5m
area:
  path_loss: {exponent: 3}
  fading: 2dB
nodes:
  list:
    - {id: 1, at: [0m, 0m]}
    - {id: 2, at: [2000m, 800m]}
    - {id: 3, at: [4000m, 800m]}
    - {id: 4, at: [1800m, -1500m]}
    - {id: 5, at: [4200m, -1500m]}
    - {id: 6, at: [6000m, 0m]}
node:
  radio: {chip: sx1276, modem: lora, sf: 7, bandwidth: 125kHz, power: 14dBm, region: EU868, channels: [869.525MHz]}
flows:
  - {from: 1, to: 6, every: 30s, bytes: 32}
  - {from: 6, to: 1, every: 30s, bytes: 32}
jammers:
  - {kind: constant, at: [3000m, 1500m], power: 17dBm, start: 25m, stop: 55m}
  - {kind: constant, at: [3000m, 1500m], power: 17dBm, start: 85m, stop: 115m}
timeline:
  - {at: 0s, phase: resilient in clear air, routing: resilient}
  - {at: 25m, phase: resilient under jamming}
  - {at: 55m, phase: changeover}
  - {at: 60m, routing: min-distance}
  - {at: 65m, phase: min-distance in clear air}
  - {at: 85m, phase: min-distance under jamming}
  - {at: 115m, phase: recovery}
