# The Intel lab's 54 positions at field scale. The test names the recordings.
name: lab
duration: 10m
area:
  path_loss: {exponent: 3}
  shadowing: 4dB
  fading: 2dB
  noise: {rate: 1kHz}
nodes: {scale: 150, emulated: [1, 2, 3, 33]}
node:
  radio: {chip: sx1276, modem: lora, sf: 7, bandwidth: 500kHz, power: 14dBm, region: US915, channels: [903MHz]}
flows:
  - {from: 1, to: 3, every: 10s}
  - {from: 24, to: 42, every: 10s}
jammers:
  - {kind: recorded, rate: 1kHz, at: [3000m, 4200m], power: 17dBm}
