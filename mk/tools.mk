# build/pmureport, and the unit tests of its parts and of the fuzz targets.

REPORT_SOURCES := $(filter-out tools/main.c,$(call sources,tools))
REPORT_PACKAGES := glib-2.0 libxml-2.0 libarchive
REPORT_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags $(REPORT_PACKAGES)))
REPORT_LIBS = $(shell pkg-config --libs $(REPORT_PACKAGES)) -lm
TIDY_FLAGS += $(REPORT_FLAGS)

$(BUILD)/host/tools/%.o: HOST_FLAGS += $(REPORT_FLAGS)
$(BUILD)/asan/tools/%.o: HOST_FLAGS += $(REPORT_FLAGS)
$(BUILD)/asan/tests/%.o: HOST_FLAGS += $(REPORT_FLAGS)

all: $(BUILD)/pmureport
$(BUILD)/pmureport: $(call objects,host,tools/main.c $(REPORT_SOURCES)) $(BUILD)/host/libpmutest.a
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(REPORT_LIBS) -o $@

# tests/unit/property_NAME.c also runs the fuzz target tests/fuzz/NAME.c.
PROPERTY_TESTS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/property_*.c))
$(PROPERTY_TESTS): LDLIBS += $(REPORT_LIBS)
$(PROPERTY_TESTS): $(BUILD)/unit/property_%: $(BUILD)/asan/tests/fuzz/%.c.o $(call objects,asan,$(REPORT_SOURCES))
