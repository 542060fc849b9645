package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// ErrTaken means that a socket's path belongs to another agent, or to a file of another kind.
var ErrTaken = errors.New("the control socket's path is taken")

var errLongPath = errors.New("the path is too long for a socket; set control to a shorter one")

// Listen makes a socket for its owner and group, in place of any that a dead agent left.
func Listen(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return nil, fmt.Errorf("%s: %w by a file; choose another", path, ErrTaken)
		}
		if conn, err := dial(context.Background(), path); err == nil {
			_ = conn.Close()
			return nil, fmt.Errorf("%s: %w by a running agent; stop it, or choose another", path, ErrTaken)
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	listener, err := byShortName(path, func(name string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: name})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the short name is gone by then
	s := socket{listener, path}
	if err := os.Chmod(path, 0o660); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

type socket struct {
	net.Listener
	path string
}

func (s socket) Close() error {
	_ = os.Remove(s.path) // the next agent replaces one that stays
	return s.Listener.Close()
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	return byShortName(path, func(name string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", name)
	})
}

// byShortName reaches a socket whose path is longer than a socket's address can be.
func byShortName[T any](path string, use func(name string) (T, error)) (result T, err error) {
	const longest = 103
	if len(path) <= longest {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return result, err
	}
	defer dir.Close()
	name := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	if len(name) > longest || runtime.GOOS != "linux" {
		return result, fmt.Errorf("%s: %w", path, errLongPath)
	}
	return use(name)
}
