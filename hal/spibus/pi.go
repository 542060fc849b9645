package spibus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"periph.io/x/conn/v3/driver/driverreg"
	"periph.io/x/conn/v3/gpio"
	"periph.io/x/conn/v3/spi"
	"periph.io/x/host/v3/gpioioctl"
	"periph.io/x/host/v3/sysfs"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/board"
)

// Open claims a Raspberry Pi's SPI device and pins. What only the user can mend is a [*hal.SetupError].
//
// Pins come from the GPIO character device, which behaves alike on every model and, unlike the
// memory-mapped registers, refuses a pin that something else owns.
func Open(w board.Wiring) (Bus, error) {
	p := &piPort{}
	bus, err := p.open(w)
	if err != nil {
		_ = p.Close() // the first error says more
		return Bus{}, err
	}
	return bus, nil
}

// piPort is an SPI port that also holds a lock and some pins.
type piPort struct {
	spi.PortCloser
	lock    *os.File
	claimed []claim
}

type claim struct {
	line *gpioioctl.GPIOLine
	idle gpio.Pull // keeps the chip asleep once nothing drives the pin
}

func (p *piPort) open(w board.Wiring) (Bus, error) {
	if err := p.openSPI(w.SPI); err != nil {
		return Bus{}, err
	}
	bus := Bus{Port: p}
	for _, use := range []struct {
		setting string
		pin     board.Pin
		idle    gpio.Pull
		assign  func(gpio.PinIO)
	}{
		{"chip_select", w.ChipSelect, gpio.PullUp, func(pin gpio.PinIO) { bus.ChipSelect = pin }},
		{"reset", w.Reset, gpio.PullUp, func(pin gpio.PinIO) { bus.Reset = pin }},
		{"enable", w.Enable, gpio.PullDown, func(pin gpio.PinIO) { bus.Enable = pin }},
		{"interrupt", w.Interrupt, gpio.PullNoChange, func(pin gpio.PinIO) { bus.Interrupt = pin }},
	} {
		if use.pin == board.NoPin {
			continue
		}
		line, err := headerLine(use.pin)
		if err != nil {
			return Bus{}, err
		}
		owner := line.Consumer()
		if use.setting == "chip_select" && strings.HasPrefix(owner, "spi") {
			continue // an overlay has given it to the kernel, which drives it for us
		}
		if err := line.In(use.idle, gpio.NoEdge); err != nil {
			line.Close()
			return Bus{}, &hal.SetupError{
				Setting: use.setting,
				Problem: fmt.Sprintf("%v, held by %q, cannot be claimed: %v", use.pin, owner, err),
				Remedy:  "stop the program or remove the overlay that uses it (gpioinfo lists them)",
			}
		}
		p.claimed = append(p.claimed, claim{line, use.idle})
		use.assign(line)
	}
	return bus, nil
}

func (p *piPort) openSPI(device string) error {
	mistake := func(problem, remedy string) error {
		return &hal.SetupError{Setting: "spi", Problem: problem, Remedy: remedy}
	}
	path, err := filepath.EvalSymlinks(device)
	if errors.Is(err, fs.ErrNotExist) {
		overlay := "dtparam=spi=on"
		if strings.HasPrefix(device, "/dev/spidev1.") {
			overlay = "dtoverlay=spi1-3cs"
		}
		return mistake("there is no SPI device "+device, "on a Raspberry Pi, add "+overlay+" to /boot/firmware/config.txt and reboot")
	}
	var bus, chipSelect int
	if _, err := fmt.Sscanf(path, "/dev/spidev%d.%d", &bus, &chipSelect); err != nil {
		return mistake(device+" is not an SPI device", "name one such as /dev/spidev0.0")
	}
	if p.lock, err = os.OpenFile(path, os.O_RDWR, 0); errors.Is(err, fs.ErrPermission) {
		return mistake("this user may not open "+device, "add the user to the groups spi and gpio, and log in again")
	} else if err != nil {
		return err
	}
	// The kernel would let two programs talk to one chip.
	if syscall.Flock(int(p.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return mistake("another Dipper is using "+device, "stop it first, perhaps with: sudo systemctl stop dipper")
	}
	port, err := sysfs.NewSPI(bus, chipSelect)
	if err != nil {
		return err
	}
	p.PortCloser = port
	return nil
}

// headerLine finds the header's GPIO chip by its label, because its number varies with model and kernel.
func headerLine(pin board.Pin) (*gpioioctl.GPIOLine, error) {
	if _, err := driverreg.Init(); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(gpioioctl.Chips, func(chip *gpioioctl.GPIOChip) bool {
		return strings.HasPrefix(chip.Label(), "pinctrl-") && int(pin) < chip.LineCount()
	})
	if i < 0 {
		return nil, &hal.SetupError{
			Problem: fmt.Sprintf("no Raspberry Pi GPIO chip with %v can be opened", pin),
			Remedy:  "add the user to the group gpio, and log in again",
		}
	}
	return gpioioctl.Chips[i].ByNumber(int(pin)), nil
}

func (p *piPort) Close() error {
	var errs []error
	for _, c := range p.claimed {
		errs = append(errs, c.line.In(c.idle, gpio.NoEdge))
		c.line.Close()
	}
	if p.PortCloser != nil {
		errs = append(errs, p.PortCloser.Close())
	}
	if p.lock != nil {
		errs = append(errs, p.lock.Close())
	}
	return errors.Join(errs...)
}
