package state

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
)

func header(content []byte) []byte {
	return fmt.Appendf(nil, "dipper-state 1 %d %08x\n", len(content), crc32.ChecksumIEEE(content))
}

// ReadFile returns the content of a file that [WriteFile] wrote, if all of it is there.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	_, content, _ := bytes.Cut(data, []byte("\n"))
	if !bytes.HasPrefix(data, header(content)) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("it is cut short, damaged or of another version")}
	}
	return content, nil
}

// WriteFile replaces a file in one step, behind a line with version, length and checksum.
func WriteFile(path string, content []byte) error {
	temporary := path + ".new"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	if _, err = file.Write(append(header(content), content...)); err == nil {
		err = file.Sync()
	}
	if closing := file.Close(); err == nil {
		err = closing
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return err
	}
	return Sync(filepath.Dir(path))
}

// Sync waits until a file, or a directory's list of files, is on the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
