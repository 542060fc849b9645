/* The smallest chip's memory, which every other has too. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 16K
}

ENTRY(on_reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH

    /* The stack comes first, so that an overflow faults and overwrites nothing. */
    .stack (NOLOAD) : { . += 1K; stack_top = .; } > RAM
    .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(4); } > RAM
    bss_words = SIZEOF(.bss) / 4;

    .data : { *(.data*) } > RAM
    ASSERT(SIZEOF(.data) == 0, "start-up copies no initial values: make the variable const or zero")

    /DISCARD/ : { *(.ARM.exidx*) }
}
