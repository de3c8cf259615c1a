# The trainers need different releases of datasets and TRL, so each is tested in an environment of its own.
TRAINERS := trl ms-swift

.PHONY: benchmark-collator test-trainers $(TRAINERS:%=test-%)

test-trainers: $(TRAINERS:%=test-%)

$(TRAINERS:%=test-%): test-%: .venv-%/.installed
	.venv-$*/bin/python -m pytest tests/trainers/$(subst -,_,$*) $(ARGS)

$(TRAINERS:%=.venv-%/.installed): .venv-%/.installed: pyproject.toml requirements/%.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --disable-pip-version-check -c requirements/$*.txt \
		-e ".[$*]" hypothesis pytest
	touch $@

benchmark-collator: .venv-trl/.installed
	.venv-trl/bin/python -m benchmarks.collator $(if $(DATA),"$(DATA)")
