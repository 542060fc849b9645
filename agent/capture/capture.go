// Package capture writes frames to a pcap file, which Wireshark reads with the [Dissector].
package capture

import (
	"bufio"
	_ "embed" // for the dissector
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/dipper-radio/dipper/agent/frame"
	"github.com/dipper-radio/dipper/agent/input"
	"github.com/dipper-radio/dipper/hal"
)

const (
	version    = 1
	linkUser0  = layers.LinkType(147) // set aside for private use
	snapLength = 512
)

// Dissector is a Lua plugin for Wireshark.
//
//go:embed dipper.lua
var Dissector string

// Direction is what a node did with a frame.
type Direction uint8

// The directions.
const (
	Sent Direction = iota
	Received
	Damaged
)

// Frame is one record of a capture.
type Frame struct {
	Time      time.Time // the start of a frame sent, the end of one received
	Direction Direction
	Node      frame.NodeID // that sent or received it
	Frequency hal.Hertz
	Level     hal.DBm // the power sent with, or the level received
	SNR       hal.DB  // of a frame received
	Airtime   time.Duration
	Data      []byte
}

// header precedes each frame in the file, big-endian.
type header struct {
	Version    uint8
	Direction  Direction
	Node       frame.NodeID
	Frequency  uint32  // Hz
	Airtime    uint32  // µs
	Level, SNR float32 // NaN when unknown
}

// File is a capture being written. It is not safe for concurrent use.
type File struct {
	file   *os.File
	out    *bufio.Writer
	pcap   *pcapgo.Writer
	record []byte
	err    error
}

// Create starts a capture. It never replaces a file.
func Create(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, &input.Error{File: path, Problem: pathErr.Err.Error(), Remedy: "name a new file in a directory that you can write to"}
	}
	f := &File{file: file, out: bufio.NewWriter(file)}
	f.pcap = pcapgo.NewWriter(f.out)
	f.err = f.pcap.WriteFileHeader(snapLength, linkUser0)
	return f, nil
}

// Add appends a frame. After a failure it does nothing, and Close reports why.
func (f *File) Add(c Frame) {
	if f.err != nil {
		return
	}
	if c.Direction == Sent {
		c.SNR = hal.UnknownSNR()
	}
	f.record, _ = binary.Append(f.record[:0], binary.BigEndian, header{
		Version: version, Direction: c.Direction, Node: c.Node, Frequency: uint32(c.Frequency),
		Airtime: uint32(c.Airtime.Microseconds()), Level: float32(c.Level), SNR: float32(c.SNR),
	})
	f.record = append(f.record, c.Data...)
	f.err = f.pcap.WritePacket(gopacket.CaptureInfo{Timestamp: c.Time, CaptureLength: len(f.record), Length: len(f.record)}, f.record)
}

// Flush lets a reader see the frames so far.
func (f *File) Flush() {
	if f.err == nil {
		f.err = f.out.Flush()
	}
}

// Close finishes the file.
func (f *File) Close() error {
	f.Flush()
	return errors.Join(f.err, f.file.Close())
}
