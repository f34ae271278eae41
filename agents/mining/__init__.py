"""Mining: one worker at a time turns a stream's log into reports."""
