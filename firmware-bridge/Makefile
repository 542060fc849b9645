OUT ?= ../build/firmware
CROSS ?= arm-none-eabi-

BOARDS := microbit-v1 microbit-v2 nrf52-dk nrf52840-dk
SOURCES := $(wildcard *.c)
WARNINGS := -std=c11 -Wall -Wextra -Wconversion -Wshadow -Werror
FLAGS := -mthumb -Os -flto -ffreestanding -fno-tree-loop-distribute-patterns -nostdlib -T image.ld

board_flag = -DBOARD_$(subst -,_,$1)
cpu_flag = -mcpu=$(if $(filter microbit-v1,$1),cortex-m0,cortex-m4)

.PHONY: all lint
all: $(BOARDS:%=$(OUT)/dipper-bridge-%.hex)

$(OUT)/dipper-bridge-%.hex: $(SOURCES) $(wildcard *.h) image.ld Makefile
	@mkdir -p $(OUT)
	$(CROSS)gcc $(WARNINGS) $(FLAGS) $(call cpu_flag,$*) $(call board_flag,$*) $(SOURCES) -lgcc -o $(@:.hex=.elf)
	$(CROSS)objcopy -O ihex $(@:.hex=.elf) $@

lint: $(BOARDS:%=lint-%)

lint-%:
	cppcheck --quiet --error-exitcode=1 --std=c11 --platform=unix32 --inline-suppr \
		--enable=warning,style,performance,portability $(call board_flag,$*) $(SOURCES)
