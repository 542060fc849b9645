package nrf5_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/testenv"
)

const root = "../../.."

var buildFirmware = sync.OnceValue(func() error {
	// Looking at the sources tells Go's test cache that the results depend on them.
	sources, err := filepath.Glob(root + "/firmware-bridge/*")
	for _, source := range sources {
		_, _ = os.Stat(source)
	}
	if output, err := exec.Command("make", "-C", root, "firmware").CombinedOutput(); err != nil {
		return fmt.Errorf("make firmware: %w\n%s", err, output)
	}
	return err
})

// imagePath returns the very file that users flash.
func imagePath(tb testing.TB, board string) string {
	tb.Helper()
	testenv.Program(tb, "arm-none-eabi-gcc")
	testenv.Must(tb, buildFirmware())
	return root + "/build/firmware/dipper-bridge-" + board + ".hex"
}

func usualSetup() hal.Setup {
	return hal.Setup{Profile: hal.ShockBurstProfile(hal.Mbps), Channel: 2476 * hal.MHz, Power: 0}
}
