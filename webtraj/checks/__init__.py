"""What `webtraj check` looks for, one family of findings a file, and the evidence shown beside a step."""
