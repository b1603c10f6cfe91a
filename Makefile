# Each target first installs the packages that it needs.
#
#   make          builds build/tidemark
#   make run      serves on 127.0.0.1:7171
#   make demo     does so from a throwaway folder, and opens the dashboard with live queries
#   make cluster  runs three brokers and three nodes on loopback; `make test-cluster` tries every fault on such
#   make install  installs under PREFIX, within DESTDIR; `make deb` builds a Debian package
#   make test     runs test-unit (or unit-FOLDER), test-service and test-browser
#   make soak     runs the long forms of tests/endurance, for about half an hour
#   make lint     runs every static check, or those named in CHECKS; `make format` mends layout
#   make fuzz     runs each tests/fuzz/NAME.c (or fuzz-NAME) for FUZZ_SECONDS
#   make bench    prints the tables of docs/performance.md, or the sections named in ONLY
#
# SANITIZE=address,undefined or SANITIZE=thread builds and tests in a folder of its own.

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
PACKAGES := glib-2.0 libcjson libmicrohttpd libcurl libxxhash libzstd zlib libdeflate libpcre2-8 libnats gnutls

OPTIMIZE ?= $(if $(SANITIZE),-O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer,-O2)
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Werror
CPPFLAGS += -I. -D_GNU_SOURCE $(patsubst -I%,-isystem %,$(PACKAGE_CFLAGS))
CFLAGS += -std=c23 -g -pthread $(OPTIMIZE) $(WARNINGS) -Wmissing-prototypes
CXXFLAGS += -std=c++23 -g -pthread $(OPTIMIZE) $(WARNINGS)
LDLIBS += $(PACKAGE_LIBS) -lsimdjson -lstdc++ -lm

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))
LIBRARY_SOURCES := $(filter-out server/main.c,$(shell find engine api server -name '*.c' -o -name '*.cpp'))
SUITES := $(sort $(patsubst tests/%/,%,$(dir $(wildcard tests/*/*_test.c))))
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 10
PYTHON ?= /usr/bin/python3
TEST_ENVIRONMENT := G_SLICE=always-malloc TIDEMARK_BINARY=$(abspath $(BUILD)/tidemark)

.PHONY: all run cluster test-cluster demo test test-unit test-service test-browser soak lint format fuzz clean
.SECONDARY:
.SECONDEXPANSION:

all: $(BUILD)/tidemark

run: $(BUILD)/tidemark
	$< serve

demo: $(BUILD)/tidemark
	@scripts/demo $<

cluster: $(BUILD)/tidemark | build/installed/cluster
	scripts/local_cluster.py $< build/cluster

clean:
	rm -rf build

# ---- Dependencies ----

build/installed/%: scripts/dependencies package-lock.json
	scripts/dependencies $*
	@mkdir -p $(@D) && touch $@

# Make brings an included file up to date before anything else, so the libraries are there by the first compilation.
build/packages.mk: Makefile build/installed/build
	@pkg-config --print-errors --exists $(PACKAGES)
	@echo "PACKAGE_CFLAGS := $$(pkg-config --cflags $(PACKAGES))" >$@
	@echo "PACKAGE_LIBS := $$(pkg-config --libs $(PACKAGES))" >>$@

ifneq ($(MAKECMDGOALS),clean)
include build/packages.mk
endif

# ---- The program ----

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
EMBEDDED_FILES := api/openapi.json web/index.html $(sort $(wildcard web/*/*)) $(CHART_JS)

# The folders are listed so that removing a file counts as a change.
$(BUILD)/embedded_files.c: scripts/embed $(EMBEDDED_FILES) $(wildcard web/*/.)
	@mkdir -p $(@D)
	@scripts/embed $(EMBEDDED_FILES) >$@.new && mv $@.new $@

$(call objects,$(BUILD)/embedded_files.c): private CPPFLAGS += --embed-dir=.

$(BUILD)/libtidemark.a: $(call objects,$(LIBRARY_SOURCES) $(BUILD)/embedded_files.c)
	@rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/tidemark: $(call objects,server/main.c) $(BUILD)/libtidemark.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

include scripts/packaging/rules.mk
include scripts/bench/rules.mk

# ---- Tests ----

$(call objects,$(filter-out tests/fuzz/%,$(wildcard tests/*/*.c))): | build/installed/test

$(BUILD)/libsupport.a: $(call objects,$(wildcard tests/support/*.c))
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcsT $@ $^

# One Criterion program for each folder of tests/ that holds a *_test.c.
$(BUILD)/tests/%: $$(call objects,$$(wildcard tests/$$*/*.c)) $(BUILD)/libsupport.a $(BUILD)/libtidemark.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcriterion

$(BUILD)/model-player: $(call objects,tests/model/player.c) $(BUILD)/libsupport.a $(BUILD)/libtidemark.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# One after another, so that a parallel make does not mix their output.
test: $(BUILD)/tidemark $(BUILD)/model-player $(SUITES:%=$(BUILD)/tests/%)
	$(MAKE) --no-print-directory --output-sync test-unit
	$(MAKE) --no-print-directory test-service
	$(MAKE) --no-print-directory test-browser

test-unit: $(SUITES:%=unit-%)

unit-%: $(BUILD)/tests/%
	$(TEST_ENVIRONMENT) $<

test-service: $(BUILD)/tidemark $(BUILD)/model-player | build/installed/test
	$(TEST_ENVIRONMENT) $(PYTHON) -m pytest --numprocesses=3

test-cluster: $(BUILD)/tidemark | build/installed/test
	$(TEST_ENVIRONMENT) $(PYTHON) -m pytest tests/cluster -m 'long or not long'

test-browser: $(BUILD)/tidemark | build/installed/test
	$(foreach file,$(wildcard tests/browser/*.test.js),$(TEST_ENVIRONMENT) node --test $(file) &&) true

soak: $(BUILD)/tidemark | build/installed/test
	ENDURANCE=long $(TEST_ENVIRONMENT) $(PYTHON) -m pytest --capture=no tests/endurance

# ---- Fuzzing ----

# libFuzzer needs clang, so these targets run in a make of their own.
FUZZ_MAKE = $(MAKE) --no-print-directory CC=clang-22 CXX=clang++-22 BUILD=build/fuzz SANITIZE=fuzzer-no-link,address,undefined

fuzz: | build/installed/fuzz
	+$(FUZZ_MAKE) $(FUZZERS:%=run-fuzzer-%)

fuzz-%: | build/installed/fuzz
	+$(FUZZ_MAKE) run-fuzzer-$*

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/libsupport.a $(BUILD)/libtidemark.a
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcriterion

$(BUILD)/obj/tests/fuzz/%.o: CFLAGS += -Wno-missing-prototypes

# tests/fuzz/NAME.dict and tests/fuzz/seeds/NAME/ are used where they exist. A finding is saved beside the fuzzer.
run-fuzzer-%: $(BUILD)/fuzzers/%
	@mkdir -p $<.corpus
	$(TEST_ENVIRONMENT) $< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$<- \
	    $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $<.corpus $(wildcard tests/fuzz/seeds/$*) 2>$<.log \
	    || { tail -n 60 $<.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $<.log)"

# ---- Static checks ----

lint: | build/installed/lint
	COMPILE_FLAGS='$(CPPFLAGS) $(WARNINGS)' scripts/lint $(CHECKS)

format: | build/installed/lint
	git ls-files '*.c' '*.h' '*.cpp' | xargs clang-format-22 -i
	build/ruff/bin/ruff check --quiet --fix-only
	build/ruff/bin/ruff format --quiet

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
