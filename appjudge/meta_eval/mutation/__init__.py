"""Mutation testing of the judge: it should catch seeded faults, and ignore behaviour-preserving edits."""
