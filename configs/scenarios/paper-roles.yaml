# Figures 6 to 8 of the jamming paper: nodes learn their roles from scratch, under jamming from the first slot.
name: paper-roles
duration: 15s
warmup: 2s
deadline: 1s
area:
  path_loss: {exponent: 2}
  shadowing: 4dB
nodes:
  count: 40
  disk: 10km
  mobility: {brownian: 1m/s}
node:
  radio: {chip: ideal, frame_time: 1ms, noise_floor: -94dBm, min_sinr: 5dB, power: 30dBm, channels: [2.44GHz]}
  beacon: 500ms
  handshake: always
  routing: jam-aware
  detector: threshold
  policy: actor-critic
  hopping: "off"
  vampire_defence: "off"
flows:
  - {random: 8, every: 200ms, bytes: 32, endpoints: clear}
jammers:
  - {kind: constant, count: 3, power: 24dBm, start: 0s}
eavesdroppers: {count: 3}
foreign_links: {count: 4, power: 30dBm, duty: 0.05, burst: 8ms}
