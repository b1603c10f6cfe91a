# `make` builds build/tidemark. SANITIZE=address,undefined or SANITIZE=thread builds in a folder of its own.

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
PACKAGES := glib-2.0 libcjson libmicrohttpd libcurl libxxhash libzstd zlib

OPTIMIZE ?= $(if $(SANITIZE),-O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer,-O2)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Werror
CPPFLAGS += -I. -D_GNU_SOURCE $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
CFLAGS += -std=c17 -g -pthread $(OPTIMIZE) $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
CXXFLAGS += -std=c++17 -g -pthread $(OPTIMIZE) $(WARNINGS)
LDLIBS += $(shell pkg-config --libs $(PACKAGES)) -lsimdjson -lstdc++ -lm

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))
LIBRARY_SOURCES := $(filter-out server/main.c,$(shell find engine api server -name '*.c' -o -name '*.cpp'))
SUITES := $(sort $(patsubst tests/%/,%,$(dir $(wildcard tests/*/*_test.c))))

.PHONY: all clean test-unit
.SECONDARY:
.SECONDEXPANSION:

all: $(BUILD)/tidemark

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/libtidemark.a: $(call objects,$(LIBRARY_SOURCES))
	@rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/libsupport.a: $(call objects,$(wildcard tests/support/*.c))
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/tidemark: $(call objects,server/main.c) $(BUILD)/libtidemark.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# One Criterion program for each folder of tests/ that holds a *_test.c.
$(BUILD)/tests/%: $$(call objects,$$(wildcard tests/$$*/*.c)) $(BUILD)/libsupport.a $(BUILD)/libtidemark.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcriterion

test-unit: $(SUITES:%=unit-%)

unit-%: $(BUILD)/tests/%
	G_SLICE=always-malloc $<

clean:
	rm -rf build

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
