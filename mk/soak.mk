# What is too long for CI: faults at full size, and line coverage.

.PHONY: soak coverage coverage-report

soak: all ## kills, a full disk, a stopped client, 100,000 steps and 1,000 scheduled runs; T='kills --count 50 --seed 7' picks one
	@for scenario in $(if $(T),'$(T)',kills full-disk stopped-client steps schedules); do \
		$(UNPRIVILEGED) env PYTHONPATH=tests $(PYTHON) -m soak $$scenario || exit 1; done

# Each program maps its counters to a file before it confines itself (%c), so they need no right to
# write, and outlive _exit and kill -9. All runs of one program share the file (%m).
# waldo-tool and waldo-fetch start inside the sandbox, and so count only where a test runs them directly.
COUNTERS = $(WALDO_CACHE)/counters
COVERAGE_FLAGS = -O0 -g0 -fprofile-instr-generate=$(COUNTERS)/%m%c.profraw -fcoverage-mapping \
	-mllvm -runtime-counter-relocation -Wno-unused-command-line-argument
COVERED = $(shell find build/coverage/bin build/coverage/tests -type f -executable)

coverage: ## run the tests, and print the line coverage of each folder
	@scripts/install-packages.sh .ci/packages/coverage
	@rm -rf $(COUNTERS) && mkdir -p $(COUNTERS) && { [ "$$(id -u)" != 0 ] || chmod 1777 $(COUNTERS); }
	@$(SUBMAKE) -k BUILD=build/coverage CC=clang HARDENING=-fPIE EXTRA_CFLAGS='$(COVERAGE_FLAGS)' unit system; \
		status=$$?; $(SUBMAKE) coverage-report && exit $$status

coverage-report:
	@llvm-profdata merge -o build/coverage/all.profdata $(COUNTERS)/*.profraw
	@llvm-cov export -format=lcov -instr-profile=build/coverage/all.profdata $(COVERED:%=-object %) \
		$(firstword $(COVERED)) >build/coverage/lcov.info
	@awk -f scripts/coverage.awk build/coverage/lcov.info | LC_ALL=C sort
