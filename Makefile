# hlo-tools. Everything built goes to $(BUILD). Sources, tools and tests are found by their names.
#
#   make          the tools             make test     set up, then run every test
#   make demo     a model, end to end   make lint     format, clang-tidy, warnings, layers
#   make format   reformat the code     make clean

VERSION := 0.1.0
SONAME := libhlo.so.0
BUILD ?= build
CFLAGS ?= -O2 -g
# For example: make BUILD=build/asan SANITIZE=address,undefined
SANITIZE ?=

override CPPFLAGS += -D_GNU_SOURCE -DHLO_TOOLS_VERSION='"$(VERSION)"' -Isrc -I$(BUILD)/gen
LANGUAGE := -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
INSTRUMENT := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE = $(CC) $(CPPFLAGS) $(LANGUAGE) -fPIC -fvisibility=hidden -ffp-contract=off -pthread \
          $(INSTRUMENT) $(CFLAGS) $(FILE_FLAGS)
LINK = $(CC) -pthread $(INSTRUMENT) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed
LIBS := -lyaml -lm -ldl

# *_avx2.c and *_avx512.c are variants for x86-64, chosen at run time.
FOUND := $(sort $(shell find src tools -name '*.c'))
ifeq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
FOUND := $(filter-out %_avx2.c %_avx512.c,$(FOUND))
endif
%_avx2.o %_avx2.tidy: FILE_FLAGS := -mavx2 -mfma -mf16c
%_avx512.o %_avx512.tidy: FILE_FLAGS := -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c

%/collective_fold.o: FILE_FLAGS := -O3

# Optional features are on where their packages are found. PROTO=no or MPI=no leaves one out.
MPICC ?= mpicc
has = $(if $(shell command -v $(1)),yes,no)
MPI ?= $(call has,$(MPICC))
MPI_SOURCE := src/runtime/transport_mpi.c
FOUND := $(filter-out $(MPI_SOURCE),$(FOUND))
ifeq ($(MPI),yes)
PLUGINS := $(BUILD)/hlo-mpi.so
endif

PROTO ?= $(if $(shell pkg-config --exists libprotobuf-c 2>/dev/null && echo y),$(call has,protoc-c),no)
CODEC_SOURCES := $(filter-out %/load.c %/absent.c,$(filter src/proto/%,$(FOUND)))
ifeq ($(PROTO),yes)
FOUND := $(filter-out src/proto/absent.c,$(FOUND))
SCHEMA := $(BUILD)/gen/hlo.pb-c.c
LIBS += -lprotobuf-c
else
FOUND := $(filter-out $(CODEC_SOURCES),$(FOUND))
endif

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
TEST_SOURCES := $(filter %_test.c,$(FOUND))
MAIN_SOURCES := $(filter tools/hlo-%.c,$(FOUND))
CLI_SOURCES := $(filter-out $(MAIN_SOURCES) $(TEST_SOURCES),$(filter tools/%,$(FOUND)))
LIB_SOURCES := $(filter-out $(TEST_SOURCES) %_fuzz.c,$(filter src/%,$(FOUND)))
GENERATED := $(BUILD)/gen/hlo.tab.c $(BUILD)/gen/hlo.lex.c $(SCHEMA)
LIB_OBJECTS := $(call objects,$(LIB_SOURCES)) $(GENERATED:.c=.o)
TOOLS := $(patsubst tools/%.c,$(BUILD)/%,$(MAIN_SOURCES))
HAND_WRITTEN := $(sort $(shell find $(wildcard src tools docs testdata scripts) -name '*.[ch]'))

LIBRARIES := $(BUILD)/libhlo.a $(BUILD)/libhlo.so

.PHONY: all lib setup demo test run-tests fuzz bench lint format clean
.DELETE_ON_ERROR:
.SECONDARY:
.SUFFIXES:

all: $(TOOLS) $(PLUGINS)

# Besides its headers, an object depends on the files that it builds in with EMBED.
$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@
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

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c | $(BUILD)/gen/hlo.tab.h
	$(COMPILE) -Wno-missing-prototypes -MMD -MP -c $< -o $@

$(BUILD)/obj/internal.a: $(LIB_OBJECTS)
$(BUILD)/obj/cli.a: $(call objects,$(CLI_SOURCES))
$(BUILD)/obj/%.a:
	@rm -f $@
	@$(AR) rcsT $@ $^

$(TOOLS): $(BUILD)/%: $(BUILD)/obj/tools/%.o $(BUILD)/obj/cli.a $(BUILD)/obj/internal.a
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/hlo-mpi.so: $(MPI_SOURCE) $(addprefix src/runtime/,transport.h exchange.h device.h)
	@mkdir -p $(@D)
	$(MPICC) $(CPPFLAGS) $(LANGUAGE) $(CFLAGS) $(LDFLAGS) -fPIC -shared $< -o $@

# Both libraries export the functions of src/hlo.h and nothing else.
lib: $(LIBRARIES)

$(BUILD)/libhlo.a: $(LIB_OBJECTS)
	@$(LD) -r $^ -o $(BUILD)/obj/libhlo.o
	objcopy --localize-hidden $(BUILD)/obj/libhlo.o
	@rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/libhlo.o

$(BUILD)/libhlo.so: $(LIB_OBJECTS)
	@$(LINK) -shared -Wl,-soname,$(SONAME) $^ $(LIBS) -o $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/unit-tests: $(call objects,$(TEST_SOURCES)) $(BUILD)/obj/internal.a
	@$(LINK) $^ $(LIBS) $$(pkg-config --libs check) -o $@

setup:
	@scripts/install-packages

demo: setup
	@$(MAKE) --no-print-directory all
	@PATH="$(abspath $(BUILD)):$$PATH" scripts/demo

test: setup
	@$(MAKE) --no-print-directory run-tests

run-tests: export PATH := $(abspath $(BUILD)):$(PATH)
run-tests: export HLO_CACHE_DIR := $(abspath $(BUILD))/cache
run-tests: all lib $(BUILD)/unit-tests
	$(BUILD)/unit-tests
	$(BUILD)/hlo-test $(sort $(shell find testdata -name manifest.yaml))

fuzz: $(GENERATED)
	BUILD=$(BUILD) scripts/fuzz

bench: all
	BUILD=$(BUILD) scripts/bench

lint: $(patsubst %.c,$(BUILD)/obj/%.tidy,$(FOUND))
	clang-format --dry-run -Werror $(HAND_WRITTEN)
	scripts/check-layers

$(BUILD)/obj/%.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	@$(COMPILE) -Werror -fsyntax-only $<
	@clang-tidy --quiet $< -- $(CPPFLAGS) $(LANGUAGE) -Werror -fno-caret-diagnostics $(FILE_FLAGS)
	@touch $@

format:
	clang-format -i $(HAND_WRITTEN)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(call objects,$(FOUND)) $(GENERATED:.c=.o))
