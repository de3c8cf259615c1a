"""People's verdicts on masks: asking for them, keeping them, estimating from them and applying them."""
