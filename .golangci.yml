version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard: # imports point one way: cmd, trial, sim, agent, hal
      rules:
        hal:
          files: ["${base-path}/hal/**"]
          deny:
            - pkg: github.com/dipper-radio/dipper/agent
            - pkg: github.com/dipper-radio/dipper/sim
            - pkg: github.com/dipper-radio/dipper/trial
            - pkg: github.com/dipper-radio/dipper/cmd
        agent:
          files: ["${base-path}/agent/**"]
          deny:
            - pkg: github.com/dipper-radio/dipper/sim
            - pkg: github.com/dipper-radio/dipper/trial
            - pkg: github.com/dipper-radio/dipper/cmd
        sim:
          files: ["${base-path}/sim/**"]
          deny:
            - pkg: github.com/dipper-radio/dipper/trial
            - pkg: github.com/dipper-radio/dipper/cmd
        trial:
          files: ["${base-path}/trial/**"]
          deny:
            - pkg: github.com/dipper-radio/dipper/cmd
    misspell:
      ignore-rules: [cancelled, cancelling, mosquitto]
  exclusions:
    presets: [comments, std-error-handling]
formatters:
  enable: [gofmt]
