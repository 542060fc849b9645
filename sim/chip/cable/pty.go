package cable

import (
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/creack/pty"

	"github.com/dipper-radio/dipper/hal/uart"
)

// OnPty returns a cable that is not plugged in. While it is, path is a link to a pty, as an entry
// of /dev/serial/by-id is to a real port.
func OnPty(device Device, path string) *Cable {
	c := New(device)
	c.ptyPath = path
	return c
}

// terminal is a pty's master. It keeps the slave open, or reads would fail between hosts.
type terminal struct {
	*os.File
	slave *os.File
	link  string
}

func openPty(link string) (io.ReadWriteCloser, error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer blocking.Close()
	master, err := interruptible(blocking)
	if err != nil {
		return nil, errors.Join(err, slave.Close())
	}
	t := terminal{master, slave, link}
	// Opening it as a serial port turns off the echo, which would feed the device its own bytes.
	port, err := uart.Path(slave.Name()).Dial()
	if err == nil {
		err = errors.Join(port.Close(), os.Symlink(slave.Name(), link))
	}
	if err != nil {
		return nil, errors.Join(err, master.Close(), slave.Close())
	}
	return t, nil
}

// interruptible returns a copy of a file whose Close ends a Read.
func interruptible(file *os.File) (*os.File, error) {
	fd, err := syscall.Dup(int(file.Fd()))
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

func (t terminal) Close() error {
	return errors.Join(os.Remove(t.link), t.File.Close(), t.slave.Close())
}
