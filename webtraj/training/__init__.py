"""From rows to what a trainer reads: shaping, labels and exports."""
