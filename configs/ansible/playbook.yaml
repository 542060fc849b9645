---
- name: Install and configure a Dipper fleet
  hosts: dipper
  become: true
  gather_facts: false
  vars:
    fleet: "{{ dipper_fleet | default(inventory_dir ~ '/fleet') }}"
    packages: "{{ dipper_packages | default(playbook_dir ~ '/../../build/dist') }}"
    node_dir: "{{ fleet }}/node-{{ dipper_id }}"
    chosen:
      radio:
        board: "{{ dipper_board }}"
        region: "{{ dipper_region }}"
    settings: >-
      {{ lookup('ansible.builtin.file', node_dir ~ '/node.yaml') | from_yaml
         | combine(chosen, dipper_settings | default({}), dipper_own_settings | default({}), recursive=true) }}
    package: "{{ query('ansible.builtin.fileglob', packages ~ '/dipper_*_' ~ architecture.stdout ~ '.deb') }}"

  tasks:
    - name: Check that no other host has this id
      ansible.builtin.assert:
        that: groups.dipper | map('extract', hostvars, 'dipper_id') | map('int') | select('eq', dipper_id | int) | list | length == 1
        fail_msg: Give each host a dipper_id of its own.
        quiet: true

    # One at a time: the first host starts the network, and the others join it.
    - name: Prepare the node's files on this machine
      delegate_to: localhost
      become: false
      throttle: 1
      ansible.builtin.command:
        argv:
          - dipper
          - init
          - --id={{ dipper_id }}-{{ dipper_id }}
          - --board={{ dipper_board }}
          - --region={{ dipper_region }}
          - --out={{ fleet }}
        creates: "{{ node_dir }}/node.yaml"

    - name: Ask for the architecture
      ansible.builtin.command: dpkg --print-architecture
      register: architecture
      changed_when: false
      check_mode: false

    - name: Check that there is one package for it
      ansible.builtin.assert:
        that: package | length == 1
        fail_msg: Run 'make dist', or set dipper_packages to a directory with one package for {{ architecture.stdout }}.
        quiet: true

    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ package[0] }}"
        dest: /var/cache/dipper.deb
        mode: "0644"

    - name: Install the package
      ansible.builtin.apt:
        deb: /var/cache/dipper.deb

    # Running from a machine without the fleet's directory must not cost the fleet its key.
    - name: Copy the network's key, unless the node has one
      ansible.builtin.copy:
        src: "{{ node_dir }}/network.key"
        dest: /etc/dipper/network.key
        owner: dipper
        mode: "0600"
        force: "{{ dipper_replace_key | default(false) }}"
      diff: false
      notify: Restart Dipper

    - name: Read the checksum of the node's key
      ansible.builtin.stat:
        path: /etc/dipper/network.key
      register: key

    - name: Check that it is this fleet's key
      ansible.builtin.assert:
        that: key.stat.checksum == lookup('ansible.builtin.file', node_dir ~ '/network.key', rstrip=false) | hash('sha1')
        fail_msg: The node has another network's key. Set dipper_fleet to that network's directory, or dipper_replace_key to true.
        quiet: true

    # The linter does not see the play's variables.
    - name: Write the node's settings # noqa: jinja[invalid]
      ansible.builtin.copy:
        content: "# Ansible writes this file, so make changes in the inventory.\n{{ settings | to_nice_yaml(indent=2) }}"
        dest: /etc/dipper/node.yaml
        owner: dipper
        mode: "0600"
        # Of all the failures of 'dipper status', only refused settings exit with 2.
        validate: sh -c 'dipper status --config "$0"; test $? != 2' %s
      notify: Restart Dipper

    - name: Look for a Raspberry Pi's boot settings
      ansible.builtin.stat:
        path: "{{ item }}"
      loop: [/boot/firmware/config.txt, /boot/config.txt]
      register: boot

    - name: Turn SPI on
      vars:
        found: "{{ boot.results | selectattr('stat.exists') | map(attribute='item') | list }}"
      ansible.builtin.lineinfile:
        path: "{{ found[0] }}"
        regexp: ^#?dtparam=spi=
        line: dtparam=spi=on
      when: found | length > 0 and 'serial' not in settings.radio
      notify: Reboot

    - name: Reboot and restart as needed
      ansible.builtin.meta: flush_handlers

    - name: Start Dipper, now and at every boot
      ansible.builtin.systemd:
        name: dipper
        enabled: true
        state: started

  handlers:
    - name: Reboot
      ansible.builtin.reboot:
      when: dipper_reboot | default(true) | bool

    - name: Restart Dipper
      ansible.builtin.systemd:
        name: dipper
        state: restarted
