"""The limits that users are promised."""

from datetime import UTC, datetime

MAX_RECORD_BYTES = 500_000
# A message or a line that holds an array, once any compression is undone.
MAX_ARRAY_BYTES = 8_000_000
MAX_ARRAY_RECORDS = 100_000
MAX_LINE_CHARACTERS = 64 << 20  # of a file; past it, even skipping the line would take too much memory
MAX_ITEMS = 10_000
MAX_TEXT_BYTES = 1_000
MAX_NESTING = 64
MAX_SEQUENCE_EVENTS = 10_000
MAX_TRIES_PER_DRAW = 10_000
# Leaves room for headers under Kafka's default of 1 MiB.
MAX_MESSAGE_BYTES = 900_000
MAX_KEY_BYTES = 100_000  # of a dead letter
MAX_TIMESTAMP_LEAD_US = 60_000_000  # of a stated time over its message's timestamp
MAX_CLOCK_LEAD_US = 365 * 86_400_000_000  # so far that no clock's error matters
# So that a window of the longest length around a record still has dates.
EARLIEST_US = int(datetime(200, 1, 1, tzinfo=UTC).timestamp()) * 10**6
LATEST_US = int(datetime(9800, 1, 1, tzinfo=UTC).timestamp()) * 10**6
