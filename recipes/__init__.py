"""Short scripts and YAML files to run or to copy. The work itself is done in the library."""
