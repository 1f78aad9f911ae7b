# The product's own rules, with sanitizers. t/fuzz/run uses this from the top of the tree.
BUILD := build/fuzz
CC := clang
SANITIZERS := address,undefined
CFLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link,$(SANITIZERS) -fno-sanitize-recover=all
# Fortified calls would go around ASan's checks.
CPPFLAGS := -U_FORTIFY_SOURCE

include Makefile

SHARED := $(patsubst %.c,$(BUILD)/%.o,$(wildcard t/fuzz/lib/*.c))

$(BUILD)/product.a: $(filter-out $(BUILD)/spacerun.o,$(OBJECTS)) $(SHARED)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/%.fuzzer: $(BUILD)/t/fuzz/%.o $(BUILD)/product.a
	$(CC) -fsanitize=fuzzer,$(SANITIZERS) -o $@ $^ $(LIBRARIES)

.SECONDARY:
-include $(wildcard $(BUILD)/t/fuzz/*.d $(BUILD)/t/fuzz/lib/*.d)
