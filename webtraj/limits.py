"""How large input may be. Each limit is far above the published data; docs/formats.md lists them."""

MAX_LINE_BYTES = 64 << 20
MAX_NESTING = 100
MAX_IMAGE_BYTES = 128 << 20
MAX_IMAGE_PIXELS = 64_000_000
MAX_TAR_HEADER_BYTES = 1 << 20
