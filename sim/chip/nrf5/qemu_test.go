package nrf5_test

import (
	"bufio"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dipper-radio/dipper/hal/bridge"
	"github.com/dipper-radio/dipper/hal/testenv"
	"github.com/dipper-radio/dipper/hal/uart"
)

// QEMU's micro:bit is the one model of the chip that was not written beside the firmware. It has
// no RADIO, so the firmware must name itself, and then report the radio rather than hang on it.
func TestMicrobitImageAnswersInQEMU(t *testing.T) {
	t.Parallel()
	qemu := exec.CommandContext(t.Context(), testenv.Program(t, "qemu-system-arm"),
		"-M", "microbit", "-display", "none", "-monitor", "none", "-serial", "pty",
		"-device", "loader,file="+imagePath(t, "microbit-v1"))
	output, err := qemu.StdoutPipe()
	testenv.Must(t, err)
	qemu.Stderr = qemu.Stdout
	testenv.Must(t, qemu.Start())
	t.Cleanup(func() { _ = qemu.Wait() })
	first, _ := bufio.NewReader(output).ReadString('\n')
	pty := regexp.MustCompile(`/dev/\S+`).FindString(first)
	if pty == "" {
		t.Fatalf("QEMU names no pty: %q", first)
	}

	const want = "microbit-v1: the bridge answers, but its radio does not"
	answers := 0
	for deadline := time.Now().Add(time.Minute); answers < 2; {
		if _, err := bridge.Opener(uart.Path(pty).Dial, usualSetup())(); err != nil && strings.Contains(err.Error(), want) {
			answers++
		} else if time.Now().After(deadline) {
			t.Fatalf("opening gives %v, want %q", err, want)
		}
	}
}
