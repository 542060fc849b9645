---
# An example fleet. Each host needs a dipper_id of its own; the other variables may be shared.
dipper:
  vars:
    dipper_region: EU868
    dipper_board: adafruit-rfm95-bonnet
    # Any keys of a node's file, laid over what 'dipper init' writes.
    dipper_settings:
      mqtt:
        url: tcp://192.168.1.10:1883
  hosts:
    pi1:
      dipper_id: 1
    pi2:
      dipper_id: 2
      dipper_board: dragino-lora-hat
      # Laid over dipper_settings in turn.
      dipper_own_settings:
        position:
          at: [2000m, 800m]
