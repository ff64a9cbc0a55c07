"""The answers behind a model's questions: passages, its equation, events and early warnings."""
