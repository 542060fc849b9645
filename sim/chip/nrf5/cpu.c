//go:build unicorn

#include "cpu.h"
#include "_cgo_export.h"

static void count(uc_engine *engine, uint64_t address, uint32_t size, void *data) {
    struct cpu *cpu = data;
    if (++cpu->executed > cpu->budget) {
        uc_emu_stop(engine);
    }
}

static uint64_t on_read(uc_engine *engine, uint64_t offset, unsigned size, void *data) {
    const struct window *window = data;
    return busRead(window->owner, window->base + offset);
}

static void on_write(uc_engine *engine, uint64_t offset, unsigned size, uint64_t value, void *data) {
    const struct window *window = data;
    busWrite(window->owner, window->base + offset, value);
}

uc_err cpu_open(struct cpu *cpu, int model) {
    // With UC_MODE_MCLASS every model is a Cortex-M33, which forgives what an M0 does not.
    uc_err err = uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &cpu->engine);
    if (err == UC_ERR_OK) {
        err = uc_ctl_set_cpu_model(cpu->engine, model);
    }
    uc_hook hook;
    return err != UC_ERR_OK ? err : uc_hook_add(cpu->engine, &hook, UC_HOOK_CODE, count, cpu, 1, 0);
}

uc_err cpu_map_bus(struct cpu *cpu, uintptr_t owner, uint32_t base, uint32_t size) {
    struct window *window = &cpu->windows[base >> 28];
    *window = (struct window){owner, base};
    return uc_mmio_map(cpu->engine, base, size, on_read, window, on_write, window);
}

uc_err cpu_run(struct cpu *cpu, uint32_t budget) {
    cpu->executed = 0;
    cpu->budget = budget;
    uc_err err = uc_emu_start(cpu->engine, cpu->pc | 1, UINT32_MAX, 0, 0);
    return err != UC_ERR_OK ? err : uc_reg_read(cpu->engine, UC_ARM_REG_PC, &cpu->pc);
}
