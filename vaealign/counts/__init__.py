"""The count stage: one table of agreed link counts that serves both directions."""
