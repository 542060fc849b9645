package policy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/dipper-radio/dipper/agent/input"
)

// tableVersion changes with the file's layout, and with the meaning of states or roles.
const tableVersion = 1

var tableMagic = [4]byte{'D', 'P', 'Q', 'T'}

// tableFile is a table as it is stored, big-endian, before a CRC-32 of it all.
type tableFile struct {
	tableHead
	Rows [stateCount][roleCount]int8
}

type tableHead struct {
	tableHeader
	Objective Objective
	Step      float32
	Origin    uint32
}

type tableHeader struct {
	Magic   [4]byte
	Version uint8
	Roles   uint8
	States  uint16
}

var (
	currentHeader = tableHeader{tableMagic, tableVersion, uint8(roleCount), stateCount}
	tableSize     = binary.Size(tableFile{}) + crc32.Size
)

// checksum covers all of a stored table but its last four bytes.
func checksum(stored []byte) uint32 { return crc32.ChecksumIEEE(stored[:len(stored)-crc32.Size]) }

// Bytes returns the table as it is stored.
func (t *Table) Bytes() []byte {
	stored, _ := binary.Append(make([]byte, 0, tableSize), binary.BigEndian, &tableHead{currentHeader, t.objective, t.step, t.origin}) // of fixed size
	for _, row := range &t.rows {
		for _, value := range row {
			stored = append(stored, byte(value))
		}
	}
	return binary.BigEndian.AppendUint32(stored, crc32.ChecksumIEEE(stored))
}

// LoadTable reads a file that 'dipper train' wrote.
func LoadTable(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, input.Unreadable(path, err)
	}
	defer file.Close()
	stored, err := io.ReadAll(io.LimitReader(file, int64(tableSize)+1))
	if err != nil {
		return nil, input.Unreadable(path, err)
	}
	return parseTable(path, stored)
}

// ParseTable undoes [Table.Bytes].
func ParseTable(stored []byte) (*Table, error) { return parseTable("", stored) }

func parseTable(path string, stored []byte) (*Table, error) {
	refuse := func(remedy, problem string, args ...any) (*Table, error) {
		return nil, &input.Error{File: path, Problem: fmt.Sprintf(problem, args...), Remedy: remedy}
	}
	const retrain, recopy = "make a new one with this Dipper's 'dipper train'", "copy it again as a binary file, or make a new one with 'dipper train'"
	var f tableFile
	_, headerErr := binary.Decode(stored, binary.BigEndian, &f.tableHeader)
	switch {
	case !bytes.HasPrefix(stored, tableMagic[:]):
		return refuse("name a file that 'dipper train' wrote", "this is not a policy table")
	case headerErr == nil && f.tableHeader != currentHeader:
		return refuse(retrain, "the policy table is of version %d, with %d states and %d roles, but this Dipper needs version %d, with %d and %d",
			f.Version, f.States, f.Roles, tableVersion, stateCount, roleCount)
	case len(stored) != tableSize:
		return refuse(recopy, "the policy table is damaged: it should be %d bytes long", tableSize)
	case checksum(stored) != binary.BigEndian.Uint32(stored[tableSize-crc32.Size:]):
		return refuse(recopy, "the policy table is damaged: its checksum is wrong")
	}
	if _, err := binary.Decode(stored, binary.BigEndian, &f); err != nil || !f.plausible() {
		return refuse(retrain, "the policy table's weights, discount or step are out of range")
	}
	return &Table{f.Objective, f.Step, f.Origin, f.Rows}, nil
}

func (f *tableFile) plausible() bool {
	within := func(x, low, high float32) bool { return low <= x && x <= high } // false for NaN
	w, scale := &f.Objective.Weights, f.Objective.scale()
	for _, weight := range [...]float32{w.Throughput, w.Cooperative, w.Adversarial, w.Energy, w.Delay} {
		if !within(weight, 0, 1000) {
			return false
		}
	}
	return within(f.Objective.Discount, 0, 0.99) && within(f.Step, scale/1000, scale)
}
