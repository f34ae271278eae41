"""How far each source partition has got, in offsets and in event time."""

from pipeline.log.formats import Mark, Silence, SourceState, Span
from pipeline.windows.cuts import NEVER


def _is_passed_over(source: SourceState) -> bool:
    return source.mark == (source.end, 0) and source.quiet_at == source.end


class Progress:
    def __init__(self, sources: list[SourceState]) -> None:
        self.sources = sources

    @property
    def is_quiet(self) -> bool:
        return bool(self.sources) and all(map(_is_passed_over, self.sources))

    @property
    def slowest_time(self) -> int:
        """The event time that every partition still waited for has reached."""
        times = [source.newest for source in self.sources if not _is_passed_over(source)]
        return min((-NEVER if time is None else time for time in times), default=-NEVER)

    def learn_ends(self, ends: list[int]) -> None:
        """A partition with unread messages is waited for, even if another worker is slow to read it."""
        was_quiet = self.is_quiet
        self.sources += [SourceState() for _ in ends[len(self.sources) :]]
        for source, end in zip(self.sources, ends, strict=False):
            source.end = max(source.end, end)
        if was_quiet and not self.is_quiet:
            # A producer that wakes reaches its partitions one by one, so each must prove quiet again.
            for source in self.sources:
                source.quiet_at = None

    def learn_silence(self, silence: Silence) -> None:
        for partition in silence.quiet:
            if silence.ends[partition] == self.sources[partition].end:
                self.sources[partition].quiet_at = silence.ends[partition]

    def accept(self, span: Span) -> Mark | None:
        """The mark from which the span is new; None if it is a repeat, or follows a gap."""
        source = self.sources[span.partition]
        is_first = source.mark is None and (span.opens or span.start == (0, 0))
        mark = span.start if is_first else source.mark
        if mark is None or span.start > mark:
            source.skipped_to = source.skipped_to or span.start[0]
            return None
        if span.end <= mark and not is_first:
            return None
        source.mark, source.skipped_to = span.end, None
        if span.newest is not None:
            source.newest = span.newest if source.newest is None else max(source.newest, span.newest)
        return mark

    def gap(self) -> str | None:
        """Says which source records the log lacks, if any. A retry by an ingest agent may yet bring them."""
        for partition, source in enumerate(self.sources):
            if source.skipped_to is not None:
                start = "its start" if source.mark is None else f"offset {source.mark[0]}"
                return f"source partition {partition} from {start} to offset {source.skipped_to}"
        return None
