# The Debian package. Paths start from the top of the repository; see the script named build.
name: dipper
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: net
priority: optional
maintainer: The Dipper authors <dipper-radio@users.noreply.github.com>
homepage: https://github.com/dipper-radio/dipper
description: |-
  mesh radio agent that keeps delivering under jamming
  Dipper drives an SX127x, nRF24, nRF5 or RNode radio, detects jamming and
  routes around it. The same program runs simulations, testbeds and field
  trials.
depends: [passwd, init-system-helpers (>= 1.52)]
suggests: [gpsd]
umask: 0o022
scripts:
  postinstall: configs/package/postinst
  preremove: configs/package/prerm
  postremove: configs/package/postrm
contents:
  - {src: "build/dist/dipper-linux-${ARCH}", dst: /usr/bin/dipper, expand: true}
  - {dst: /etc/dipper, type: dir}
  - {src: configs/package/dipper.service, dst: /lib/systemd/system/dipper.service}
  - {src: configs/package/55-dipper.rules, dst: /lib/udev/rules.d/55-dipper.rules}
  - {src: build/manual/*.1.gz, dst: /usr/share/man/man1/}
  - {src: build/manual/dipper.bash, dst: /usr/share/bash-completion/completions/dipper}
  - {src: build/manual/dipper.zsh, dst: /usr/share/zsh/vendor-completions/_dipper}
  - {src: build/manual/dipper.fish, dst: /usr/share/fish/vendor_completions.d/dipper.fish}
  - {src: build/firmware/*.hex, dst: /usr/share/dipper/firmware/}
  - {src: docs, dst: /usr/share/doc/dipper/docs, type: tree}
  - {src: configs/nodes, dst: /usr/share/doc/dipper/examples/nodes, type: tree}
  - {src: configs/scenarios, dst: /usr/share/doc/dipper/examples/scenarios, type: tree}
  - {src: configs/plans, dst: /usr/share/doc/dipper/examples/plans, type: tree}
  - {src: configs/ansible/*.yaml, dst: /usr/share/doc/dipper/examples/ansible/}
