//go:build unicorn

// What cgo cannot call directly: Unicorn's macros and callbacks.
#pragma once

#include <unicorn/unicorn.h>

struct window {
    uintptr_t owner;
    uint32_t base;
};

struct cpu {
    uc_engine *engine;
    uint32_t pc, executed, budget;
    struct window windows[16];
};

uc_err cpu_open(struct cpu *cpu, int model);

// Hands accesses to a range over to Go. There is room for one range in each 256 MB.
uc_err cpu_map_bus(struct cpu *cpu, uintptr_t owner, uint32_t base, uint32_t size);

// Runs until WFI, or until more instructions than the budget have run.
uc_err cpu_run(struct cpu *cpu, uint32_t budget);
