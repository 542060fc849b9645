package doctor_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/synctest"

	"github.com/dipper-radio/dipper/agent/backhaul/mosquitto"
	"github.com/dipper-radio/dipper/agent/config"
	"github.com/dipper-radio/dipper/agent/doctor"
	"github.com/dipper-radio/dipper/agent/state"
	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/hal/virtual"
)

const (
	userID, deviceGroup = 1000, 998
	bootFile            = "boot/firmware/config.txt"
)

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
func link(to string) *fstest.MapFile   { return &fstest.MapFile{Data: []byte(to), Mode: fs.ModeSymlink} }
func device(group uint32) *fstest.MapFile {
	return &fstest.MapFile{Mode: 0o660, Sys: &syscall.Stat_t{Gid: group}}
}

// patient is a healthy Pi with a Bonnet, but for the settings and files given. A nil file is absent.
func patient(t *testing.T, files fstest.MapFS, settings ...string) (doctor.Patient, *virtual.BenchPort) {
	dir := t.TempDir()
	path := filepath.Join(dir, "node.yaml")
	err := errors.Join(
		config.WriteNetworkKey(filepath.Join(dir, config.NetworkKeyFile), config.NewNetworkKey()),
		os.WriteFile(path, []byte("{id: 1, mqtt: {outbox: 16kB}, radio: {board: adafruit-rfm95-bonnet, region: EU868, channels: 869.525MHz}}"), 0o600),
	)
	node, errLoad := config.LoadNode(path, settings)
	if err = errors.Join(err, errLoad); err != nil {
		t.Fatal(err)
	}
	template, _ := node.Template()
	pi := fstest.MapFS{
		dir[1:]:         {Mode: fs.ModeDir | 0o700, Sys: &syscall.Stat_t{Uid: userID}},
		"dev":           {Mode: fs.ModeDir | 0o755, Sys: &syscall.Stat_t{}},
		"dev/spidev0.0": device(deviceGroup), "dev/spidev0.1": device(deviceGroup), "dev/gpiochip0": device(deviceGroup),
		bootFile:                 file("dtparam=spi=on\r\n#dtoverlay=w1-gpio,gpiopin=22\r\n"),
		"proc/device-tree/model": file("Raspberry Pi 4 Model B\x00"),
	}
	maps.Copy(pi, files)
	maps.DeleteFunc(pi, func(_ string, f *fstest.MapFile) bool { return f == nil })

	antenna := virtual.NewBench(template.Emission.Profile).Port()
	return doctor.Patient{
		Node: node, Template: template,
		Host: doctor.Host{Files: pi, Account: doctor.Account{Name: "pi", ID: userID, Groups: []int{deviceGroup}}},
		OpenRadio: func() (hal.Radio, func(), error) {
			radio := virtual.NewRadio(antenna, template.Setup())
			return radio, func() { _ = radio.Close() }, nil
		},
	}, antenna
}

func finds(t *testing.T, p doctor.Patient, pattern string) {
	t.Helper()
	var text strings.Builder
	report := doctor.Examine(t.Context(), p)
	_ = report.WriteText(&text)
	oneLineEach := regexp.MustCompile(` +|\n +`).ReplaceAllString(text.String(), " ")
	if !regexp.MustCompile(pattern).MatchString(oneLineEach) || (report.Faults > 0) != strings.HasPrefix(pattern, "FAULT") {
		t.Errorf("want %s, got:\n%s", pattern, &text)
	}
}

func TestEachTrapOfThePiHasARemedy(t *testing.T) {
	dragino := []string{"radio.board=dragino-lora-hat"}
	rnode := func(port string) []string { return []string{"radio.board=rnode", "radio.serial=" + port} }
	usb := fstest.MapFS{"dev/ttyUSB1": device(deviceGroup), "dev/serial/by-id/usb-lora": link("../../ttyUSB1")}
	uart := func(name, cmdline string) fstest.MapFS {
		return fstest.MapFS{"dev/" + name: device(deviceGroup), "dev/serial0": link(name), "proc/cmdline": file(cmdline)}
	}
	for _, c := range []struct {
		files    fstest.MapFS
		settings []string
		want     string
	}{
		{nil, nil, `^(ok .*\n)+ok radio the sx1276 answers\nok noise 869.525MHz has a floor of -11\d dBm\n(ok .*\n)+$`},
		{fstest.MapFS{"dev/spidev0.1": nil, bootFile: file("#dtparam=spi=on")}, nil, `FAULT spi .*add dtparam=spi=on to /boot/firmware/config.txt`},
		{fstest.MapFS{"dev/spidev0.1": nil, bootFile: nil, "boot/config.txt": file("x=1")}, nil, `FAULT spi .* to /boot/config.txt`},
		{fstest.MapFS{"dev/spidev0.0": nil, "dev/spidev0.1": nil}, nil, `FAULT spi .*already has dtparam=spi=on, so reboot`},
		{fstest.MapFS{"dev/spidev0.1": nil}, nil, `FAULT spi .*remove the overlay`},
		{fstest.MapFS{"dev/spidev0.1": device(0)}, nil, `FAULT spi .*adduser pi spi`},
		{fstest.MapFS{"dev/gpiochip0": device(0)}, nil, `FAULT gpio .*adduser pi gpio`},
		{fstest.MapFS{bootFile: file("dtoverlay=w1-gpio")}, dragino, `FAULT gpio dtoverlay=w1-gpio takes the radio's GPIO4`},
		{fstest.MapFS{bootFile: file("dtoverlay=w1-gpio,gpiopin=22")}, nil, `FAULT gpio .*GPIO22`},
		{fstest.MapFS{bootFile: file("dtoverlay=w1-gpio,gpiopin=5")}, dragino, `warning gpio .*add dtoverlay=spi0-1cs,cs0_pin=25`},
		{fstest.MapFS{bootFile: file("dtoverlay=spi0-1cs,cs0_pin=25")}, dragino, `^(ok .*\n)+$`},
		{fstest.MapFS{"sys/class/hwmon/hwmon1/name": file("rpi_volt\n"), "sys/class/hwmon/hwmon1/in0_lcrit_alarm": file("1\n")}, nil, `warning supply`},
		{usb, rnode("/dev/ttyUSB0"), `FAULT serial .*among /dev/serial/by-id/usb-lora`},
		{usb, rnode("/dev/ttyUSB1"), `warning serial .*set radio.serial to /dev/serial/by-id/usb-lora`},
		{fstest.MapFS{"dev/ttyACM0": device(0)}, rnode("/dev/ttyACM0"), `FAULT serial .*adduser pi dialout`},
		{fstest.MapFS{"dev/ttyACM0": device(deviceGroup), "proc/71/comm": file("ModemManager\n")}, rnode("/dev/ttyACM0"), `warning serial .*remove modemmanager`},
		{nil, rnode("/dev/serial0"), `FAULT serial .*enable_uart=1`},
		{uart("ttyAMA0", "console=ttyAMA0,115200 quiet"), rnode("/dev/serial0"), `FAULT serial a login console`},
		{uart("ttyS0", "console=tty1"), rnode("/dev/serial0"), `warning serial .*disable-bt`},
		{uart("ttyAMA10", ""), rnode("/dev/serial0"), `FAULT serial .*debug connector`},
		{nil, []string{"key=absent.key"}, `FAULT key .*copy it again`},
		{nil, []string{"state=/dev/dipper"}, `FAULT disk pi cannot keep files in /dev`},
	} {
		t.Run("", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, _ := patient(t, c.files, c.settings...)
				finds(t, p, c.want)
			})
		})
	}
}

func TestTheRadioAndItsChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, antenna := patient(t, nil)
		antenna.Jam(-70)
		finds(t, p, `warning noise 869.525MHz`)

		p.OpenRadio = func() (hal.Radio, func(), error) { return nil, nil, errors.New("no SX127x answers") }
		finds(t, p, `FAULT radio no SX127x answers.*wiringPi.*SX1262`)
	})
}

func TestTheRadioIsLeftToAnAgentThatHasNoSocket(t *testing.T) {
	p, _ := patient(t, nil)
	held, err := state.Open(string(p.Node.State), slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	p.OpenRadio = func() (hal.Radio, func(), error) {
		t.Error("the radio was opened")
		return nil, nil, syscall.EBUSY
	}
	finds(t, p, "FAULT agent it runs, but has no control socket")
}

func TestTheBroker(t *testing.T) {
	t.Parallel()
	broker := mosquitto.New(t).Start()
	p, _ := patient(t, nil, "mqtt.url="+broker.URL())
	finds(t, p, `ok broker .* admits this node`)
	broker.Kill()
	finds(t, p, `FAULT broker .*start the broker`)

	p, _ = patient(t, nil, "mqtt.url="+mosquitto.New(t, "allow_anonymous false").Start().URL())
	finds(t, p, `FAULT broker .*check mqtt.user`)
}

func TestTheGPS(t *testing.T) {
	t.Parallel()
	gpsd, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for conn, err := gpsd.Accept(); err == nil; conn, err = gpsd.Accept() {
			defer conn.Close()
			fmt.Fprintln(conn, `{"class":"TPV","mode":3,"lat":51.5,"lon":-0.25}`)
		}
	}()
	p, _ := patient(t, nil, "position.gpsd="+gpsd.Addr().String())
	finds(t, p, `ok gps at 51.50000, -0.25000`)
	_ = gpsd.Close()
	finds(t, p, `FAULT gps .*start gpsd`)
}
