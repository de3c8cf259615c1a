"""From one line of JSON to a row with its steps and points, and from rows to episodes. No I/O."""
