"""Telling noise from translations, by what is normal in the corpus itself."""
