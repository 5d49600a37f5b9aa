# `make install` and `make uninstall`, under $(DESTDIR)$(PREFIX).

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/varsnoop
BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/site-functions
INSTALL ?= install

DOCS := CHANGELOG.md $(sort $(wildcard docs/*.md))

.PHONY: man install uninstall

man: $(BUILD)/varsnoop.1

$(BUILD)/varsnoop.1: packaging/varsnoop.1.scd packaging/manual.awk $(NATIVE_BUILD)/varsnoop
	$(NATIVE_BUILD)/varsnoop --help > $@.help
	awk -f packaging/manual.awk $@.help $< > $@.scd
	scdoc < $@.scd > $@

install: $(BUILD)/varsnoop $(BUILD)/varsnoop.1
	$(INSTALL) -D -m 755 $(BUILD)/varsnoop '$(DESTDIR)$(BINDIR)/varsnoop'
	$(INSTALL) -D -m 644 $(BUILD)/varsnoop.1 '$(DESTDIR)$(MANDIR)/man1/varsnoop.1'
	$(INSTALL) -D -m 644 packaging/completion.bash '$(DESTDIR)$(BASH_COMPLETION_DIR)/varsnoop'
	$(INSTALL) -D -m 644 packaging/completion.zsh '$(DESTDIR)$(ZSH_COMPLETION_DIR)/_varsnoop'
	$(INSTALL) -D -m 644 -t '$(DESTDIR)$(DOCDIR)' $(DOCS)

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/varsnoop' '$(DESTDIR)$(MANDIR)/man1/varsnoop.1' \
		'$(DESTDIR)$(BASH_COMPLETION_DIR)/varsnoop' '$(DESTDIR)$(ZSH_COMPLETION_DIR)/_varsnoop' \
		$(foreach page,$(notdir $(DOCS)),'$(DESTDIR)$(DOCDIR)/$(page)')
	[ ! -d '$(DESTDIR)$(DOCDIR)' ] || rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(DOCDIR)'
