package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dipper-radio/dipper/hal/board"
)

func (e *exam) checkWiring() {
	wiring := e.Template.Board.Wiring
	if e.Template.Board.Chip.OnSerial() {
		e.checkSerial(wiring.Serial)
		return
	}
	e.checkSPI(wiring.SPI)
	e.checkPins(wiring)
}

// usable reports whether the agent may open a device that exists.
func (e *exam) usable(check, device, group string) bool {
	info, err := e.Host.stat(device)
	if err == nil && e.Host.Account.may(read|write, info) {
		return true
	}
	name := e.Host.Account.Name
	e.fault(check, name+" may not open "+device, fmt.Sprintf("run: sudo adduser %s %s, and log in again or restart the service", name, group))
	return false
}

func (e *exam) checkSPI(device string) {
	if _, err := e.Host.stat(device); err == nil {
		if e.usable("spi", device, "spi") {
			e.ok("spi", "%s", device)
		}
		return
	}
	file, setting := e.Host.bootFile("config.txt"), "dtparam=spi=on"
	if strings.HasPrefix(device, "/dev/spidev1.") {
		setting = "dtoverlay=spi1-3cs"
	}
	remedy := fmt.Sprintf("add %s to %s, and reboot", setting, file)
	if slices.Contains(e.Host.bootSettings(), setting) {
		remedy = fmt.Sprintf("%s already has %s, so reboot", file, setting)
		if others := e.Host.glob(device[:len(device)-1] + "?"); len(others) > 0 {
			remedy = fmt.Sprintf("remove the overlay in %s that takes its chip select, or set radio.spi to %s", file, others[0])
		}
	}
	e.fault("spi", "there is no SPI device "+device, remedy)
}

// pinUsers are the lines of config.txt that give pins to the kernel, with the pins that they take
// unless they name another.
var pinUsers = map[string][]board.Pin{
	"dtoverlay=w1-gpio": {4}, "dtoverlay=pps-gpio": {18}, "dtoverlay=gpio-fan": {12},
	"dtparam=i2c_arm=on": {2, 3}, "enable_uart=1": {14, 15},
}

var namedPin = regexp.MustCompile(`[,:]gpiopin=(\d+)`)

func pinsTakenBy(setting string) []board.Pin {
	for prefix, pins := range pinUsers {
		if !strings.HasPrefix(setting, prefix) {
			continue
		}
		if named := namedPin.FindStringSubmatch(setting); named != nil {
			number, _ := strconv.Atoi(named[1]) // too many digits name no pin of ours
			return []board.Pin{board.Pin(number)}
		}
		return pins
	}
	return nil
}

func (e *exam) checkPins(w board.Wiring) {
	pins := slices.DeleteFunc([]board.Pin{w.ChipSelect, w.Reset, w.Interrupt, w.Enable}, func(p board.Pin) bool { return p == board.NoPin })
	if len(pins) == 0 {
		return
	}
	before, file, settings := e.Faults, e.Host.bootFile("config.txt"), e.Host.bootSettings()
	if chips := e.Host.glob("/dev/gpiochip*"); len(chips) == 0 {
		e.fault("gpio", "this machine has no GPIO device", "run the node on the Raspberry Pi that has the board")
	} else {
		e.usable("gpio", chips[0], "gpio")
	}
	for _, setting := range settings {
		for _, pin := range pinsTakenBy(setting) {
			if slices.Contains(pins, pin) {
				e.fault("gpio", fmt.Sprintf("%s takes the radio's %v", setting, pin), "remove that line from "+file+", and reboot")
			}
		}
	}
	if e.Faults == before {
		e.ok("gpio", "%v", pins)
	}
	overlay := fmt.Sprintf("dtoverlay=spi0-1cs,cs0_pin=%d", int(w.ChipSelect))
	if w.ChipSelect != board.NoPin && w.SPI == "/dev/spidev0.0" && !slices.Contains(settings, overlay) {
		e.warn("gpio", fmt.Sprintf("CE0 toggles along with the chip select on %v, so nothing else may use it", w.ChipSelect),
			fmt.Sprintf("add %s to %s, and reboot", overlay, file))
	}
}

func (e *exam) checkSerial(port string) {
	stable := e.Host.glob("/dev/serial/by-id/*")
	if _, err := e.Host.stat(port); err != nil {
		remedy := "plug the board in, with a cable that carries data"
		if len(stable) > 0 {
			remedy = "set radio.serial to the board's among " + strings.Join(stable, ", ")
		}
		if onHeader(e.Host.device(port)) {
			remedy = "add enable_uart=1 (on a Pi 5, dtparam=uart0=on) to " + e.Host.bootFile("config.txt") + ", and reboot"
		}
		e.fault("serial", "there is no serial device "+port, remedy)
	} else if e.usable("serial", port, "dialout") {
		e.ok("serial", "%s", port)
	}
	for _, name := range stable {
		if "/dev/"+e.Host.device(name) == port {
			e.warn("serial", port+" may get another number when it is replugged", "set radio.serial to "+name)
		}
	}
	if onHeader(e.Host.device(port)) {
		e.checkUART("serial", port)
		return
	}
	for _, program := range []string{"ModemManager", "brltty"} {
		if e.Host.runs(program) {
			e.warn("serial", program+" runs, and may take or probe the port", "unless you need it, run: sudo apt remove "+strings.ToLower(program))
		}
	}
}

func onHeader(device string) bool {
	return strings.HasPrefix(device, "ttyAMA") || strings.HasPrefix(device, "ttyS") || strings.HasPrefix(device, "serial")
}

// checkUART looks at the serial port on GPIO14 and GPIO15.
func (e *exam) checkUART(check, port string) {
	device, file := e.Host.device(port), e.Host.bootFile("config.txt")
	for argument := range strings.FieldsSeq(e.Host.text("/proc/cmdline")) {
		if console, _, _ := strings.Cut(argument, ","); console == "console="+device {
			e.fault(check, "a login console is using "+port, "take console=serial0,115200 out of "+e.Host.bootFile("cmdline.txt")+", and reboot")
		}
	}
	switch {
	case device == "ttyAMA10":
		e.fault(check, "on a Pi 5, "+port+" is the debug connector", "add dtparam=uart0=on to "+file+", reboot, and use /dev/ttyAMA0")
	case device == "ttyS0" && strings.HasPrefix(e.Host.text("/proc/device-tree/model"), "Raspberry Pi"):
		e.warn(check, port+" is the mini UART, which loses bytes easily", "add dtoverlay=disable-bt to "+file+", and reboot")
	}
}
