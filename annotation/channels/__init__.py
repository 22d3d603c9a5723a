"""Recruiting and paying raters. `interface.Provider` is what each folder here implements."""
