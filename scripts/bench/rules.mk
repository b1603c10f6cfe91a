# `make bench ONLY=shapes,memory` runs some sections; `scripts/bench/main.py --help` lists them, and BENCH_OPTIONS.

.PHONY: bench

bench: build/tidemark build/bench/generate build/bench/empty_server | build/installed/bench
	@$(PYTHON) scripts/bench/main.py $(subst $(comma), ,$(ONLY)) $(BENCH_OPTIONS)

build/bench/%: scripts/bench/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< -lmicrohttpd
