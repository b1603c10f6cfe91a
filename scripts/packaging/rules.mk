# `make install` (with PREFIX and DESTDIR), `make uninstall` and `make deb`.

PREFIX ?= /usr/local

.PHONY: install uninstall deb

$(BUILD)/tidemark.1: scripts/packaging/man-page $(BUILD)/tidemark
	$^ >$@.new && mv $@.new $@

install: $(BUILD)/tidemark $(BUILD)/tidemark.1
	install -D -m 755 $(BUILD)/tidemark "$(DESTDIR)$(PREFIX)/bin/tidemark"
	install -D -m 644 $(BUILD)/tidemark.1 "$(DESTDIR)$(PREFIX)/share/man/man1/tidemark.1"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/doc/tidemark" docs/*.md docs/*.png

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/tidemark" "$(DESTDIR)$(PREFIX)/share/man/man1/tidemark.1"
	rm -rf "$(DESTDIR)$(PREFIX)/share/doc/tidemark"

deb: $(BUILD)/tidemark $(BUILD)/tidemark.1 | build/installed/deb
	rm -rf $(BUILD)/deb
	umask 022 && $(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb/debian/tidemark PREFIX=/usr -o $(BUILD)/tidemark
	scripts/packaging/deb $(BUILD)/deb $(BUILD)
