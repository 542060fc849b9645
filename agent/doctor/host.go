package doctor

import (
	"cmp"
	"io/fs"
	"os"
	"os/user"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/dipper-radio/dipper/agent/config"
)

// ServiceUser is the account, and the group, of the packaged service.
const ServiceUser = "dipper"

// Host is the machine that a node runs on.
type Host struct {
	Files   fs.FS // from the root
	Account Account
}

// Account is the user that the agent runs as.
type Account struct {
	Name   string
	ID     int
	Groups []int
}

// ThisHost is the machine at hand. The service's files are judged for the service's account,
// whoever asks.
func ThisHost(node *config.Node) Host {
	h := Host{Files: os.DirFS("/"), Account: Account{Name: cmp.Or(os.Getenv("USER"), "$USER"), ID: os.Getuid()}}
	h.Account.Groups, _ = os.Getgroups() // the primary one is left
	h.Account.Groups = append(h.Account.Groups, os.Getgid())
	if service, err := user.Lookup(ServiceUser); err == nil && node.Control == config.SystemSocket {
		h.Account = Account{Name: ServiceUser}
		h.Account.ID, _ = strconv.Atoi(service.Uid) // ids are numbers on Unix
		ids, _ := service.GroupIds()
		for _, text := range ids {
			id, _ := strconv.Atoi(text)
			h.Account.Groups = append(h.Account.Groups, id)
		}
	}
	return h
}

const (
	read  fs.FileMode = 0o4
	write fs.FileMode = 0o2
)

func (a Account) may(want fs.FileMode, info fs.FileInfo) bool {
	owner, mode := info.Sys().(*syscall.Stat_t), info.Mode().Perm()
	switch {
	case a.ID == 0:
		return true
	case int(owner.Uid) == a.ID:
		mode >>= 6
	case slices.Contains(a.Groups, int(owner.Gid)):
		mode >>= 3
	}
	return mode&want == want
}

func rooted(name string) string { return path.Join(".", name) }

func (h Host) stat(name string) (fs.FileInfo, error) { return fs.Stat(h.Files, rooted(name)) }

// text is empty for a file that this machine lacks.
func (h Host) text(name string) string {
	content, _ := fs.ReadFile(h.Files, rooted(name))
	return strings.Trim(string(content), " \n\x00")
}

func (h Host) glob(pattern string) []string {
	names, _ := fs.Glob(h.Files, rooted(pattern)) // only a bad pattern fails
	for i, name := range names {
		names[i] = "/" + name
	}
	return names
}

// device is the kernel's name for a serial port, such as ttyUSB0.
func (h Host) device(name string) string {
	target, _ := fs.ReadLink(h.Files, rooted(name))
	return path.Base(cmp.Or(target, name))
}

func (h Host) runs(program string) bool {
	return slices.ContainsFunc(h.glob("/proc/[0-9]*/comm"), func(name string) bool { return h.text(name) == program })
}

// bootFile is where this release of Raspberry Pi OS keeps config.txt or cmdline.txt.
func (h Host) bootFile(name string) string {
	if _, err := h.stat("/boot/firmware/" + name); err != nil && h.text("/boot/"+name) != "" {
		return "/boot/" + name
	}
	return "/boot/firmware/" + name
}

// bootSettings returns the lines of config.txt without their comments.
func (h Host) bootSettings() (settings []string) {
	for line := range strings.Lines(h.text(h.bootFile("config.txt"))) {
		setting, _, _ := strings.Cut(line, "#")
		settings = append(settings, strings.TrimSpace(setting))
	}
	return settings
}

func (e *exam) checkSupply() {
	for _, sensor := range e.Host.glob("/sys/class/hwmon/*") {
		if e.Host.text(sensor+"/name") == "rpi_volt" && e.Host.text(sensor+"/in0_lcrit_alarm") == "1" {
			e.warn("supply", "the Pi's voltage is low, which resets radios and corrupts SD cards", "use a stronger supply or a shorter cable")
		}
	}
}

func (e *exam) checkDisk() {
	const remedy = "free some space, or set state to a directory that the agent's user can write to"
	if e.status != nil && e.status.DiskFault != "" {
		e.fault("disk", e.status.DiskFault, remedy)
		return
	}
	// The agent makes its directory, in the nearest one that exists.
	state := string(e.Node.State)
	dir := state
	info, err := e.Host.stat(dir)
	for ; err != nil && dir != path.Dir(dir); info, err = e.Host.stat(dir) {
		dir = path.Dir(dir)
	}
	var disk syscall.Statfs_t
	if err = cmp.Or(err, syscall.Statfs(dir, &disk)); err != nil {
		e.failed("disk", err, remedy)
		return
	}
	const readOnly, megabyte = 1, 1e6
	free := float64(disk.Bavail) * float64(disk.Bsize)
	madeBySystemd := e.Host.Account.Name == ServiceUser && dir != state
	switch {
	case disk.Flags&readOnly != 0:
		e.fault("disk", dir+" is read-only, as after errors on an SD card", "check the card, or set state to a writable directory")
	case !info.IsDir() || !madeBySystemd && !e.Host.Account.may(write, info):
		e.fault("disk", e.Host.Account.Name+" cannot keep files in "+dir, remedy)
	case free < float64(e.Node.MQTT.Outbox):
		e.warn("disk", dir+" has less room than the outbox may need", "free some space, or lower mqtt.outbox")
	default:
		e.ok("disk", "%.0f MB free for %s", free/megabyte, state)
	}
}
