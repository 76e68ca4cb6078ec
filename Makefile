# hlo-tools. Everything built goes to $(BUILD). Sources, tools and tests are found by their names.
#
#   make          the tools and libhlo      make install   under $(DESTDIR)$(PREFIX); also uninstall
#   make demo     a model, end to end       make dist      a source tarball
#   make test     run every test            make deb       a Debian package
#   make lint     format, warnings, layers  make bench     speed beside XLA
#   make format   reformat the code         make fuzz      fuzz the readers
#   make clean                              make wheel     the plug-in for JAX
#
# Only demo, test and deb install the packages that they lack.

VERSION := 0.1.0
SONAME := libhlo.so.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
MPICC ?= mpicc
# For example: make BUILD=build/asan SANITIZE=address,undefined
SANITIZE ?=

# An optional feature is on where its packages are found. PROTO=no, MPI=no or WEIGHTS=no leaves
# one out.
works = $(shell { $(1); } >/dev/null 2>&1 && echo yes || echo no)
PROTO := $(call works,command -v protoc-c && pkg-config --exists libprotobuf-c)
MPI := $(call works,$(MPICC) -E -include mpi.h -x c /dev/null)
WEIGHTS := $(call works,pkg-config --exists libzip jansson)

override CPPFLAGS += -D_GNU_SOURCE -DHLO_TOOLS_VERSION='"$(VERSION)"' -Isrc -I$(BUILD)/gen
LANGUAGE := -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
INSTRUMENT := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE = $(CC) $(CPPFLAGS) $(LANGUAGE) -fPIC -fvisibility=hidden -ffp-contract=off -pthread \
          $(INSTRUMENT) $(CFLAGS) $(FILE_FLAGS)
LINK = $(CC) -pthread $(INSTRUMENT) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed
LIBS := -lyaml -lm -ldl

# *_avx2.c and *_avx512.c are variants for x86-64, chosen at run time.
%_avx2.o %_avx2.tidy: FILE_FLAGS := -mavx2 -mfma -mf16c
%_avx512.o %_avx512.tidy: FILE_FLAGS := -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c
ifneq ($(SANITIZE),)
# Optimizing these unrolled kernels with the sanitizers' checks in them takes minutes.
$(BUILD)/obj/src/runtime/variant_%.o: override CFLAGS += -O0
$(BUILD)/obj/src/kernel/eval/primitives_%.o: override CFLAGS += -O0
endif
%/collective_fold.o: FILE_FLAGS := -ftree-vectorize
$(BUILD)/obj/src/kernel/eval/primitives_%.o: override CFLAGS += -ftree-vectorize
%/transport_mpi.o %/transport_mpi.tidy: FILE_FLAGS = \
    $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))

# What is built.

SOURCES := $(sort $(shell find src tools -name '*.c'))
MANIFESTS := $(sort $(shell find testdata -name manifest.yaml))
ifeq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
SOURCES := $(filter-out %_avx2.c %_avx512.c,$(SOURCES))
endif

CODEC_SOURCES := $(filter-out %/absent.c,$(filter src/proto/% src/pjrt/%,$(SOURCES)))
ifeq ($(PROTO),yes)
SCHEMA := $(BUILD)/gen/hlo.pb-c.c
LIBS += -lprotobuf-c
UNUSED := src/proto/absent.c
PLUGINS := $(BUILD)/hlo-pjrt.so
else
SOURCES := $(filter-out $(CODEC_SOURCES),$(SOURCES))
SKIPPED += proto
endif

MPI_SOURCE := src/device/transport_mpi.c
ifeq ($(MPI),yes)
PLUGINS += $(BUILD)/hlo-mpi.so
else
SOURCES := $(filter-out $(MPI_SOURCE),$(SOURCES))
SKIPPED += mpi
endif

# src/weights is the tools' own, so that libhlo does without its libraries.
ifeq ($(WEIGHTS),yes)
TOOL_LIBS := -lzip -ljansson
UNUSED += src/weights/absent.c
else
SOURCES := $(filter-out src/weights/%,$(SOURCES)) src/weights/absent.c
SKIPPED += weights
endif

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
TEST_SOURCES := $(filter %_test.c,$(SOURCES))
MAIN_SOURCES := $(filter tools/hlo-%.c,$(SOURCES))
PARTS := $(filter-out $(TEST_SOURCES) $(MAIN_SOURCES) $(MPI_SOURCE) $(UNUSED) %_fuzz.c,$(SOURCES))
GENERATED := $(foreach name,hlo mlir,$(BUILD)/gen/$(name).tab.c $(BUILD)/gen/$(name).lex.c) $(SCHEMA)
LIB_OBJECTS := $(call objects,$(filter-out tools/% src/weights/% src/pjrt/%,$(PARTS))) $(GENERATED:.c=.o)
CLI_OBJECTS := $(call objects,$(filter tools/% src/weights/%,$(PARTS)))
PJRT_OBJECTS := $(call objects,$(filter src/pjrt/%,$(PARTS)))
TOOL_NAMES := $(patsubst tools/%.c,%,$(MAIN_SOURCES))
TOOLS := $(addprefix $(BUILD)/,$(TOOL_NAMES))
HAND_WRITTEN := $(sort $(shell find src tools docs testdata scripts -name '*.[ch]'))

.PHONY: all lib setup demo test run-tests test-arm fuzz bench lint lint-python format install uninstall dist deb wheel clean FORCE
.DELETE_ON_ERROR:
.SECONDARY: $(GENERATED) $(GENERATED:.c=.h) $(call objects,$(SOURCES))
.SUFFIXES:

# Building.

all: $(TOOLS) $(PLUGINS) lib
lib: $(BUILD)/libhlo.a $(BUILD)/libhlo.so

# A compiler's long command is shown as the name of its source; `make -n` shows it whole.
SAY = $(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo)

# Besides its headers, an object depends on the files that it builds in with EMBED.
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@$(SAY) compiling $<
	@$(COMPILE) -MMD -MP -c $< -o $@
	@sed -n 's|^EMBED(.*"\(.*\)");$$|$@: \1\n\1:|p' $< >> $(@:.o=.d)

$(BUILD)/gen/%.tab.c $(BUILD)/gen/%.tab.h: grammar/%.y
	@mkdir -p $(@D)
	bison -Wall -Werror --defines=$(BUILD)/gen/$*.tab.h -o $(BUILD)/gen/$*.tab.c $<

$(BUILD)/gen/%.lex.c: grammar/%.l
	@mkdir -p $(@D)
	flex -o $@ $<

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: src/proto/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(call objects,$(CODEC_SOURCES)): | $(BUILD)/gen/hlo.pb-c.h

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c | $(BUILD)/gen/hlo.tab.h $(BUILD)/gen/mlir.tab.h
	@$(SAY) compiling $<
	@$(COMPILE) -Wno-missing-prototypes -MMD -MP -c $< -o $@

# This changes when a source or a feature comes or goes, and all is then linked again.
MEMBERS := $(BUILD)/obj/members
$(MEMBERS): FORCE
	@mkdir -p $(@D)
	@echo $(PARTS) | cmp -s - $@ || echo $(PARTS) > $@

$(BUILD)/obj/internal.a: $(LIB_OBJECTS) $(MEMBERS)
$(BUILD)/obj/cli.a: $(CLI_OBJECTS) $(MEMBERS)
$(BUILD)/obj/%.a:
	@rm -f $@
	@$(AR) rcsT $@ $(filter %.o,$^)

$(TOOLS): $(BUILD)/%: $(BUILD)/obj/tools/%.o $(BUILD)/obj/cli.a $(BUILD)/obj/internal.a
	$(LINK) -rdynamic $(filter %.o,$^) $(filter %.a,$^) $(TOOL_LIBS) $(LIBS) -o $@

# A pass that --load brings in finds the functions of hlo.h in the tool.
$(BUILD)/hlo-opt $(BUILD)/hlo-run: $(call objects,$(filter src/api/%,$(PARTS)))

$(BUILD)/hlo-mpi.so: $(MPI_SOURCE) $(addprefix src/device/,transport.h exchange.h device.h)
	@mkdir -p $(@D)
	$(MPICC) $(CPPFLAGS) $(LANGUAGE) $(CFLAGS) $(LDFLAGS) -fPIC -shared $< -o $@

# It exports GetPjrtApi alone, and src/pjrt/error.c catches its failed assertions.
$(BUILD)/hlo-pjrt.so: $(PJRT_OBJECTS) $(BUILD)/obj/internal.a
	@$(LINK) -shared -Wl,--exclude-libs=ALL,--wrap=__assert_fail,--no-undefined $^ $(LIBS) -o $@

# Both libraries export the functions of src/hlo.h and nothing else.
$(BUILD)/libhlo.a: $(LIB_OBJECTS) $(MEMBERS)
	@$(LD) -r $(LIB_OBJECTS) -o $(BUILD)/obj/libhlo.o
	objcopy --localize-hidden $(BUILD)/obj/libhlo.o
	@rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/libhlo.o

$(BUILD)/libhlo.so: $(LIB_OBJECTS) $(MEMBERS)
	@$(LINK) -shared -Wl,-soname,$(SONAME) $(LIB_OBJECTS) $(LIBS) -o $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/unit-tests: $(call objects,$(TEST_SOURCES)) $(PJRT_OBJECTS) $(BUILD)/obj/internal.a
	@$(LINK) $^ $(LIBS) $$(pkg-config --libs check) -o $@

clean:
	rm -rf $(BUILD)

# Trying and testing. What follows setup is in a new make, which sees the new packages, and uses
# every CPU unless -j was given.
AGAIN = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

setup:
	@scripts/install-packages

demo: setup
	@$(MAKE) $(AGAIN) all
	@PATH="$(abspath $(BUILD)):$$PATH" scripts/demo

test: setup
	@$(MAKE) $(AGAIN) run-tests

run-tests: export PATH := $(abspath $(BUILD)):$(PATH)
run-tests: export HLO_CACHE_DIR := $(abspath $(BUILD))/cache
run-tests: all $(BUILD)/unit-tests
	$(BUILD)/unit-tests
	@for group in $(SKIPPED); do \
	    echo "Skipping testdata/$$group, which needs: scripts/install-packages $$group"; done
	$(BUILD)/hlo-test $(filter-out $(SKIPPED:%=testdata/%/manifest.yaml),$(MANIFESTS))

test-arm:
	+BUILD=$(BUILD)/arm scripts/test-arm

fuzz: $(BUILD)/obj/internal.a
	+BUILD=$(BUILD) LIBS="$(LIBS)" scripts/fuzz

bench: all
	BUILD=$(BUILD) scripts/bench

lint: $(patsubst %.c,$(BUILD)/obj/%.tidy,$(SOURCES))
	clang-format --dry-run -Werror $(HAND_WRITTEN)
	scripts/check-layers

$(BUILD)/obj/%.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	@$(COMPILE) -Werror -fsyntax-only $<
	@clang-tidy --quiet $< -- $(CPPFLAGS) $(LANGUAGE) -Werror -fno-caret-diagnostics $(FILE_FLAGS)
	@touch $@

# It needs ruff and mypy, in a Python that has JAX, Flax and pytest.
lint-python: PYTHON_FILES = $(shell find src testdata -name '*.py') $(shell grep -l '^#!.*python' scripts/*)
lint-python:
	ruff check --cache-dir=$(BUILD)/ruff $(PYTHON_FILES)
	mypy --cache-dir=$(BUILD)/mypy $(PYTHON_FILES)

format:
	clang-format -i $(HAND_WRITTEN)

# Installing and packaging.

ROOT = $(DESTDIR)$(PREFIX)
COMPLETIONS := share/bash-completion/completions
INSTALLED := $(foreach tool,$(TOOL_NAMES),bin/$(tool) share/man/man1/$(tool).1 $(COMPLETIONS)/$(tool)) \
             include/hlo.h $(addprefix lib/,libhlo.a libhlo.so $(SONAME) pkgconfig/hlo.pc)

install: all
	install -D -t "$(ROOT)/bin" $(TOOLS)
	$(if $(PLUGINS),install -D -m 644 -t "$(ROOT)/lib/hlo-tools" $(PLUGINS))
	install -D -m 644 -t "$(ROOT)/include" src/hlo.h
	install -D -m 644 -t "$(ROOT)/lib" $(BUILD)/libhlo.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) "$(ROOT)/lib/libhlo.so"
	find README.md LICENSE docs -type f -exec install -D -m 644 {} "$(ROOT)/share/doc/hlo-tools/{}" \;
	install -d "$(ROOT)/lib/pkgconfig" "$(ROOT)/share/man/man1" "$(ROOT)/$(COMPLETIONS)"
	@umask 022 && printf '%s\n' 'prefix=$(PREFIX)' 'Name: hlo' 'Version: $(VERSION)' \
	    'Description: Reads, builds, optimizes and runs HLO modules' \
	    'Cflags: -I$${prefix}/include' 'Libs: -L$${prefix}/lib -lhlo' \
	    'Libs.private: $(LIBS) -pthread' > "$(ROOT)/lib/pkgconfig/hlo.pc"
	@umask 022 && for tool in $(TOOL_NAMES); do \
	    scripts/man-page $(BUILD)/$$tool $(TOOL_NAMES) > "$(ROOT)/share/man/man1/$$tool.1" && \
	    install -m 644 scripts/completion.bash "$(ROOT)/$(COMPLETIONS)/$$tool" || exit; done
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then PATH="$$PATH:/sbin" ldconfig; fi

uninstall:
	rm -f $(foreach file,$(INSTALLED),"$(ROOT)/$(file)")
	rm -rf "$(ROOT)/lib/hlo-tools" "$(ROOT)/share/doc/hlo-tools"

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/hlo-tools-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
	    --transform='s|^|hlo-tools-$(VERSION)/|S' Makefile README.md LICENSE .clang-format \
	    .clang-tidy .mypy.ini .ruff.toml .gitignore .ci docs grammar scripts src testdata tools

deb:
	@scripts/install-packages deb
	rm -rf $(BUILD)/deb
	@$(MAKE) $(AGAIN) install PREFIX=/usr DESTDIR="$(abspath $(BUILD))/deb"
	scripts/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

wheel:
	@scripts/install-packages proto lapack wheel
	@$(MAKE) $(AGAIN) $(BUILD)/hlo-pjrt.so
	scripts/make-wheel $(BUILD)/hlo-pjrt.so $(VERSION) $(BUILD)

-include $(patsubst %.o,%.d,$(call objects,$(SOURCES)) $(GENERATED:.c=.o))
