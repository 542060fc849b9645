//go:build unicorn

package nrf5

// #cgo LDFLAGS: -lunicorn
// #include <stdlib.h>
// #include "cpu.h"
import "C"

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime/cgo"
	"unsafe"
)

const (
	flashSize = 256 << 10
	ramBase   = 0x2000_0000
)

// cpu is a Cortex-M core with its flash and RAM. Every other address goes to the machine.
type cpu struct {
	c     *C.struct_cpu
	owner cgo.Handle
}

func newCPU(m *machine) (cpu, error) {
	p := cpu{(*C.struct_cpu)(C.calloc(1, C.sizeof_struct_cpu)), cgo.NewHandle(m)}
	model := C.int(C.UC_CPU_ARM_CORTEX_M4)
	if m.kind.cortexM0 {
		model = C.UC_CPU_ARM_CORTEX_M0
	}
	if err := failure(C.cpu_open(p.c, model)); err != nil {
		return p, err
	}
	stack := binary.LittleEndian.Uint32(m.image)
	p.c.pc = C.uint32_t(binary.LittleEndian.Uint32(m.image[4:]))
	err := errors.Join(
		failure(C.uc_mem_map(p.c.engine, 0, flashSize, C.UC_PROT_READ|C.UC_PROT_EXEC)),
		failure(C.uc_mem_map(p.c.engine, ramBase, C.size_t(m.kind.ram), C.UC_PROT_READ|C.UC_PROT_WRITE)),
		p.write(0, m.image),
		p.write(ramBase, bytes.Repeat([]byte{0xA5}, m.kind.ram)),                     // RAM does not start empty
		failure(C.uc_reg_write(p.c.engine, C.UC_ARM_REG_SP, unsafe.Pointer(&stack)))) //nolint:gocritic // in code that cgo writes
	for _, base := range []C.uint32_t{0x1000_0000, 0x4000_0000, 0x5000_0000, 0xE000_0000, 0xF000_0000} {
		err = errors.Join(err, failure(C.cpu_map_bus(p.c, C.uintptr_t(p.owner), base, 0x2_0000)))
	}
	return p, err
}

func (p cpu) close() {
	if p.c.engine != nil {
		C.uc_close(p.c.engine)
	}
	C.free(unsafe.Pointer(p.c))
	p.owner.Delete()
}

// run reports whether the core went to sleep within the budget.
func (p cpu) run(budget int) (asleep bool, err error) {
	err = failure(C.cpu_run(p.c, C.uint32_t(budget)))
	return p.executed() <= budget, err
}

// executed counts the instructions of the latest run, which may be under way.
func (p cpu) executed() int { return int(p.c.executed) }

func (p cpu) read(address uint32, data []byte) error {
	return failure(C.uc_mem_read(p.c.engine, C.uint64_t(address), unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data))))
}

func (p cpu) write(address uint32, data []byte) error {
	return failure(C.uc_mem_write(p.c.engine, C.uint64_t(address), unsafe.Pointer(unsafe.SliceData(data)), C.size_t(len(data))))
}

func failure(err C.uc_err) error {
	if err == C.UC_ERR_OK {
		return nil
	}
	return errors.New(C.GoString(C.uc_strerror(err)))
}

//export busRead
func busRead(owner C.uintptr_t, address uint32) uint32 {
	return cgo.Handle(owner).Value().(*machine).read(address)
}

//export busWrite
func busWrite(owner C.uintptr_t, address, value uint32) {
	cgo.Handle(owner).Value().(*machine).write(address, value)
}
