# What each suite costs on the model, and how fast pmureport is. docs/figures.md has the results.

.PHONY: bench
bench: all ## cost and time of each suite; LEVELS, CPUS and PARTS narrow it
	@BUILD='$(BUILD)' tests/bench/bench.sh
