"""The engines of groups. An engine keeps arrays as long as its dictionary, so small groups share one."""

from collections.abc import Sequence

from patternstream.pipeline.engine import Change, Engine, EngineState, Shown, WindowMetadata
from patternstream.pipeline.kinds import KINDS
from patternstream.pipeline.records.columns import Records
from patternstream.pipeline.records.recoding import recoded
from patternstream.pipeline.records.vocabulary import Dictionary
from patternstream.pipeline.reports import Report
from patternstream.pipeline.settings import StreamSettings

# A window of this many records is worth an engine of its own, if the dictionary is not far larger.
LARGE_WINDOW, _TEXTS_PER_RECORD = 20_000, 8


class SharedEngine:
    """Mines any group's window from scratch, in a dictionary that has only that window's texts."""

    def __init__(self, settings: StreamSettings, dictionary: Dictionary) -> None:
        self.settings, self.dictionary, self._own_dictionary = settings, dictionary, Dictionary.empty()
        self.engine = KINDS[settings.kind].start_engine(settings, self._own_dictionary)

    def report(
        self, state: EngineState, window: Records, metadata: WindowMetadata, baseline: Sequence[Shown]
    ) -> Report:
        window, *parts = recoded(
            [window, *(part.window for part in baseline)], self.dictionary, self._own_dictionary
        )
        self.engine.state = state
        return self.engine.report(window, None, metadata, [Shown(part, None) for part in parts])


class GroupEngine:
    """One group's `Engine`: the shared one while its window is small, and then an incremental one."""

    def __init__(self, shared: SharedEngine) -> None:
        self.state, self._shared = shared.engine.new_state(), shared
        self._own: Engine | None = None
        self._has_seen_baseline = False

    def new_state(self) -> EngineState:
        return self._shared.engine.new_state()

    def release_caches(self) -> None:
        self._own = None

    def report(
        self, window: Records, change: Change | None, metadata: WindowMetadata, baseline: Sequence[Shown] = ()
    ) -> Report:
        shared, size = self._shared, len(window)
        texts = shared.dictionary.items.code_limit + shared.dictionary.ids.code_limit
        if size < LARGE_WINDOW or size * _TEXTS_PER_RECORD < texts:
            self._own = None
            return shared.report(self.state, window, metadata, baseline)
        if self._own is None:
            self._own = KINDS[shared.settings.kind].start_engine(shared.settings, shared.dictionary)
            self._own.state, change, self._has_seen_baseline = self.state, None, False
        if baseline and not self._has_seen_baseline:
            baseline, self._has_seen_baseline = [Shown(part.window, None) for part in baseline], True
        return self._own.report(window, change, metadata, baseline)
