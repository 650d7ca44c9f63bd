"""mcsim timed beside its peers. Run through scripts/benchmark."""
